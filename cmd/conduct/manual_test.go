package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"conduct/fixtures/agent"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
)

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append(pages, "../../README.md", "../../CONTRIBUTING.md")
}

// earlierRuns gives an example that speaks of the last run the kind of run that its page describes.
// The first row that matches "PAGE: LINE" applies. Its demo's script plays the agents.
var earlierRuns = []struct{ example, demo, before string }{
	{`^verify.md: .*--more-rounds`, "verify", "conduct verify --rounds 1 why"},
	{`^verify.md: conduct resume`, "", "conduct verify --arbiter flaky why"},
	{`^runs.md: conduct resume last$`, "", "conduct debate why"},
	{`^runs.md: conduct resume`, "", "conduct debate --solvers claude,flaky,flaky why"},
	{`--from-run`, "debug", "conduct review --no-gate"},
	{`^debug.md: conduct apply`, "debug", "conduct debug why --error twice --fix"},
	{`^review.md: conduct apply`, "review", "conduct review --fix"},
	{`: conduct review`, "review", ""},
	{`: conduct debug`, "debug", ""},
	{`: conduct eval mine`, "", commitTheFix},
	{`: conduct eval run .conduct/cases`, "", commitTheFix + " && conduct eval mine"},
	{`: conduct eval check`, "", "conduct eval export examples"},
	{`: conduct (resume|show|watch|mark|runs|stats)`, "", "conduct debate --rounds 0 why"},
	{``, "", ""},
}

const commitTheFix = "git reset -q --hard && cp -R ~/fix/. . && git add -A && git commit -qm Mend"

// TestTheManualsCommandsRun runs every "$ conduct" line of the docs to its end, with scripted stand-ins
// under the CLIs' names. Exit 1 is an end too: it is an unfavourable verdict.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	var seen []string
	for _, page := range manualPages(t) {
		for _, found := range regexp.MustCompile(`(?m)^\$ (conduct .*)$`).FindAllStringSubmatch(textOf(t, page), -1) {
			line, example := found[1], filepath.Base(page)+": "+found[1]
			row := slices.IndexFunc(earlierRuns, func(r struct{ example, demo, before string }) bool {
				return regexp.MustCompile(r.example).MatchString(example)
			})
			if same := fmt.Sprint(row, line); !slices.Contains(seen, same) {
				seen = append(seen, same)
				t.Run(example, func(t *testing.T) {
					t.Parallel()
					runExample(t, earlierRuns[row].demo, earlierRuns[row].before, line)
				})
			}
		}
	}
}

func runExample(t *testing.T, demo, before, line string) {
	lab.Need(t, "node", "install Node.js")
	l := lab.New(t, lab.WithAPI())
	project := readersProject(t, l, demo)
	earlier, _ := l.Command(project, "sh", "-c", before).CombinedOutput()
	out, err := l.Command(project, "sh", "-c", line).CombinedOutput()
	judges := regexp.MustCompile(`^conduct (debug|verify|review|resume) `).MatchString(line + " ")
	if exit, _ := errors.AsType[*exec.ExitError](err); err != nil && (exit == nil || exit.ExitCode() != 1 || !judges) {
		t.Errorf("%v\n%s\nafter %q:\n%s", err, out, before, earlier)
	}
}

// readersProject makes the project that the manual's examples assume, and a user who has consented to them.
func readersProject(t *testing.T, l *lab.Lab, demo string) string {
	t.Helper()
	files, err := samples.Files("checkout", samples.Project)
	if err != nil {
		t.Fatal(err)
	}
	bug := "---\nid: BUG-20261104-A7K2\ndisplay_number: 12\n---\n## Expected Behavior\nOne charge.\n## Actual Behavior\nTwo.\n"
	files["_reversa_bugs/shop/bugs/BUG-20261104-A7K2/bug.md"], files["issues/export.md"] = bug, bug
	files["screenshot.png"] = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x01"
	for _, name := range []string{"question.md", "build.log", "import.log", "docs/rfc-12.md", "docs/payments.md"} {
		files[name] = "Some words.\n"
	}
	project := repo.New(t, files)
	project.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	project.Git("checkout", "-q", "-b", "work")
	project.Commit("Add a note", repo.Files{"NOTES.md": "A note.\n"})
	project.Git("config", "user.name", "reader")
	project.Git("config", "user.email", "reader@example.invalid")
	change, _, err := agent.LoadDemo("review")
	if err != nil {
		t.Fatal(err)
	}
	project.Write(change.Change)
	project.Git("add", "--all")

	script, standIn := filepath.Join(l.Root, "agent.yaml"), filepath.Join(l.Root, "stand-in.sh")
	harnesses := ""
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "mine", "flaky"} {
		harnesses += fmt.Sprintf("[harness.%s]\ncommand = ['sh', %q, %q, %[1]q]\ndialect = 'events'\nscripted = true\nauth = ['true']\nversion = []\nsandbox_check = []\n", name, standIn, script)
	}
	harnesses += fmt.Sprintf("[harness.ollama]\ncommand = ['sh', %q, %q]\nscripted = true\nserver = ''\nendpoint = %q\n", standIn, script, l.API.URL)
	err = errors.Join(
		lab.WriteFile(script, examplesScript(t, demo)),
		lab.WriteFile(standIn, standInScript),
		samples.WritePart("checkout", samples.Test, filepath.Join(l.Home, "fix")),
		samples.WritePart("checkout", samples.Fix, filepath.Join(l.Home, "fix")),
		lab.WriteFile(filepath.Join(l.Home, ".config/conduct/harnesses.toml"), harnesses),
		lab.WriteFile(filepath.Join(l.Home, ".config/conduct/config.toml"),
			"[consent]\nvendors = ['anthropic', 'openai', 'google', 'opencode', 'ollama', 'mine', 'flaky']\nmax_calls = 1000\n"),
	)
	if err != nil {
		t.Fatal(err)
	}
	return project.Dir
}

// standInScript passes a live probe, fails a run's first attempt as flaky, and otherwise plays the script.
const standInScript = `
[ "$CONDUCT_STEP" = probe ] && exec printf '{"done": true, "text": "{\\"word\\": \\"%s\\"}"}\n' "$(cat ./*.txt)"
case "$2 $CONDUCT_STEP $CONDUCT_ATTEMPT" in "flaky propose 1" | "flaky brief 1") exit 1; esac
exec conduct __scripted "$1"
`

// examplesScript is a demo's script without its pauses. That of debug is followed by that of review, for the
// examples that join the two, and the first rule is for a review of debug's fix.
func examplesScript(t *testing.T, demo string) string {
	t.Helper()
	script := `rules:
  - step: review
    prompt: double-click.test.js
    answer:
      read: [{file: test/double-click.test.js, line: 1, quote: import assert}]
      checks: [{criterion: functionality}, {criterion: no-invention}, {criterion: security}, {criterion: consistency}, {criterion: correctness}, {criterion: error-handling}]
`
	for _, name := range map[string][]string{"verify": {"verify"}, "review": {"review"}, "debug": {"debug", "review"}}[demo] {
		_, text, err := agent.LoadDemo(name)
		if err != nil {
			t.Fatal(err)
		}
		_, rules, _ := strings.Cut(string(text), "\nrules:\n")
		script += regexp.MustCompile(`sleep: \d+m?s`).ReplaceAllString(rules, "sleep: 0s")
	}
	return script
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(textOf(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if !exists(target) || link[2] != "" && !slices.Contains(anchors(textOf(t, target)), link[2]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0])
			}
		}
	}
}

func anchors(page string) []string {
	var names []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
