package review_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/repo"
	"conduct/internal/fault"
)

func TestSARIFHasACommandInItsMessageAndNotAsALocation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const printed = "price is 3"
	s.script(object{
		"step": "review", "run": []object{{"line": `. ./price.sh; echo "price is $(price 1)"`, "prints": printed}},
		"answer": fails("Too expensive", cite("output-of:"+printed, 0, printed), cite("price.sh", 1, after)),
	})
	s.review("--commands", "--sarif=found.sarif")
	data, err := os.ReadFile(filepath.Join(s.Project.Dir, "found.sarif"))
	s.Must(err)
	result := validSARIF(t, data).Runs[0].Results[0]
	wantText(t, *result.Message.Text, `\[verified\] command:`, "$(price 1)", "exit 0", "printed `"+printed)
	wantText(t, string(data), `"uri": "price.sh"`, `!"uri": "command`)
}

func TestFindingsAreMergedMarkedAndWrittenAsSARIF(t *testing.T) {
	t.Parallel()
	s := newFixture(t, repo.Files{"app/price.sh": before, "app/größe: 1.sh": "keep this line\nthe guard that went\n"})
	s.Project.Write(repo.Files{"app/price.sh": after, "app/größe: 1.sh": "keep this line\n", "app/.env": ""})
	issue := func(title string, evidence object) object {
		return object{"title": title, "evidence": []object{evidence}}
	}
	s.script(
		object{"step": "review", "seat": "reviewer-1", "answer": passes(object{"critical_issues": []object{
			issue("Made up [link](https://example.com)", cite("price.sh", 1, "no such code")),
			issue("Too expensive", cite("price.sh", 9, after))}})},
		object{"step": "review", "seat": "reviewer-2", "answer": passes(object{"critical_issues": []object{
			issue("Wrong factor", cite("price.sh", 1, "$1 * 3")), issue("No guard", cite("größe: 1.sh", 2, "the guard that went"))}})})
	r := s.review("-C", "app", "--sarif=found.sarif").want("1 naughty NOT_SUFFICIENT")
	wantText(t, r.file("verdict.md"),
		"1. Too expensive (found by both)", "No citation of this issue was found in the code",
		"No guard (found by reviewer-2)", "A removed line")

	data, err := os.ReadFile(filepath.Join(s.Project.Dir, "found.sarif"))
	s.Must(err)
	log := validSARIF(t, data)
	var got []string
	for _, result := range log.Runs[0].Results {
		place := result.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprint(*result.RuleID, " ", result.Level, " ", *place.ArtifactLocation.URI, ":", *place.Region.StartLine))
		rule := log.Runs[0].Tool.Driver.Rules[result.RuleIndex]
		if *rule.ID != *result.RuleID || *rule.ShortDescription.Text == "" || *rule.FullDescription.Text == "" || *rule.Help.Text == "" ||
			*result.Message.Text == "" || place.Region.EndLine == nil || place.Region.StartColumn == nil || place.Region.EndColumn == nil ||
			result.PartialFingerprints["primaryLocationLineHash"] == "" {
			t.Errorf("a field that code scanning requires is missing:\n%s", data)
		}
	}
	const odd = "app/gr%C3%B6%C3%9Fe%3A%201.sh:2"
	want := []string{
		"critical-issue error app/price.sh:1",
		"critical-issue warning " + odd,
		"critical-issue error " + odd,
		"not-reviewed warning app/.env:1",
		"not-proven warning " + odd,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	s.review("--staged", "--allow-empty", "--sarif=found.sarif").want("0 empty OFF")
	data, err = os.ReadFile(filepath.Join(s.Project.Dir, "found.sarif"))
	s.Must(err)
	validSARIF(t, data)
	wantText(t, string(data), `"results": []`)
	wantText(t, s.review("--sarif=no/such/folder").want("2").Stderr, "cannot be written")
}

// validSARIF validates the bytes of a log against the OASIS schema. The library has the schema as a constant that it
// does not export, and would validate only its own encoding of the log.
func validSARIF(t *testing.T, data []byte) *sarif.Report {
	t.Helper()
	pc := reflect.ValueOf(sarif.NewReport).Pointer()
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	source, err := os.ReadFile(filepath.Join(filepath.Dir(file), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	schema := source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]
	validate := func(log []byte) []gojsonschema.ResultError {
		result, err := gojsonschema.Validate(gojsonschema.NewBytesLoader(schema), gojsonschema.NewBytesLoader(log))
		if err != nil {
			t.Fatal(err)
		}
		return result.Errors()
	}
	if len(validate(bytes.Replace(data, []byte(`"driver"`), []byte(`"drover"`), 1))) == 0 {
		t.Fatal("the schema accepts a log that is wrong")
	}
	log, err := sarif.FromBytes(data)
	if problems := validate(data); len(problems) > 0 || err != nil {
		t.Fatalf("%v %v\n%s", err, problems, data)
	}
	return log
}

func TestTheVerdictCanBePostedAsAComment(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const hostile = "@everyone <script>x</script> ![pixel](https://example.com/p) <!-- "
	var issues []object
	for i := range 150 {
		issues = append(issues, object{
			"title": fmt.Sprint(hostile, i), "detail": hostile + strings.Repeat("long ", 800), "evidence": []object{cite("price.sh", 1, after)},
		})
	}
	s.script(object{"step": "review", "answer": passes(object{"critical_issues": issues})})
	r := s.review().want("1 naughty PASS")
	verdict := r.file("verdict.md")
	if len(verdict) > 65_536 || len(r.Issues) != 150 || !strings.HasPrefix(verdict, "# Not ready to ship\n") {
		t.Errorf("%d bytes, %d issues:\n%.500s", len(verdict), len(r.Issues), verdict)
	}
	wantText(t, verdict, "more; result.json has all of it", "!"+s.Root, "! <script>", "! ![pixel](", "! <!--", "! @everyone")
}

func TestOnlyAFailedReviewHasFindings(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	findings := func() (string, error) {
		record, err := runfolder.Load(s.review().Dir)
		s.Must(err)
		return review.Findings(record)
	}
	if _, err := findings(); !fault.Is(err, fault.BadInput) {
		t.Error(err)
	}
	s.Project.Write(repo.Files{"test.sh": "echo the sum is off; exit 1"})
	s.script(object{"step": "review", "answer": fails("Too expensive", cite("price.sh", 1, after))})
	text, err := findings()
	s.Must(err)
	wantText(t, text, "Too expensive", "price.sh:1", "the sum is off")
}

// The golden files show each prompt as an agent gets it. CONDUCT_LAB_UPDATE=1 rewrites them.
func TestPrompts(t *testing.T) {
	t.Parallel()
	s := newFixture(t, nil)
	s.Project.Remove(".git")
	s.Project.Write(shop())
	s.Project.Write(repo.Files{
		"AGENTS.md": "Prices are in cents.\n", "spec.md": "A price is three times the count.\n",
		"conduct.toml": passing + "[[criteria]]\nname = 'units'\ndescription = 'every amount is in cents'\n",
	})
	s.Must(os.WriteFile(s.Root+"/change.patch", []byte("--- a/price.sh\n+++ b/price.sh\n@@ -1 +1 @@\n-"+before+"+"+after), 0o644))
	criteria := append(passes(nil)["checks"].([]object), object{"criterion": "units", "result": "PASS"})
	issue := object{
		"title": "A missing count is a syntax error", "detail": "Call price with no argument.", "evidence": []object{cite("price.sh", 1, after)},
	}
	s.script(
		object{"step": "review", "round": 0, "seat": "reviewer-1",
			"answer": passes(object{"checks": criteria, "critical_issues": []object{issue}})},
		object{"step": "review", "round": 0, "answer": passes(object{"checks": criteria})},
		object{"step": "cross-check", "answer": object{"rulings": []object{{
			"issue": "label-of:A missing count", "ruling": "refuted", "reason": "Every caller passes a count.",
			"evidence": []object{cite("test.sh", 2, "$(price 1)")},
		}}}},
		object{"step": "reply", "answer": object{"replies": []object{{"issue": "label-of:A missing count", "reason": "Users call it too."}}}},
		object{"step": "fix", "write": object{"price.sh": fixedPrice}},
		object{"step": "review", "answer": passes(object{"checks": criteria, "read": passesFixedPrice["read"]})})
	r := s.review("--patch", s.Root+"/change.patch", "--spec=spec.md", "--aim=Raise the price.", "--fix").want("1 fixed PASS")
	wantText(t, r.file("problem.md"),
		"Raise the price.", "three times the count", "the patch change.patch", "price.sh", "every amount is in cents")
	for name, prompt := range map[string]string{
		"review":       r.prompt(0, "reviewer-1", "review"),
		"cross-check":  r.prompt(0, "reviewer-2", "cross-check"),
		"reply":        r.prompt(0, "reviewer-1", "reply"),
		"fix":          r.prompt(1, "fixer", "fix"),
		"assess-tests": r.prompt(1, "reviewer-1", "assess-tests"),
	} {
		golden := filepath.Join("testdata", name+".golden.md")
		if os.Getenv("CONDUCT_LAB_UPDATE") != "" {
			s.Must(os.WriteFile(golden, []byte(prompt), 0o644))
		}
		want, err := os.ReadFile(golden)
		s.Must(err)
		if diff := cmp.Diff(string(want), prompt); diff != "" {
			t.Errorf("%s (-want +got):\n%s", golden, diff)
		}
	}
}
