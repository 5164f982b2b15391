package privacy

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"conduct/fixtures/lab"
	"conduct/fixtures/rig"
)

func TestEveryEncodingGivesTheSamePrompt(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, "")
	files := map[string]string{
		"problem.md":           "Porque é que a exportação\nperde a “última” linha?\n",
		"run.log":              "início\nfim\n",
		"rubric.md":            "- é correta\n- não custa mais de €3\n",
		"bug/bug.md":           "---\ntitle: Exportação\n---\n## Summary\nFalta uma linha\n",
		"bug/evidence/a.log":   "evidência\n",
		"harnesses.toml":       "[harness.gamma]\nvendor = \"fábrica\"\n",
		"project/conduct.toml": "# Definições\n[seats]\nsolvers = [\"gamma\", \"beta\"]\n",
	}
	prompt := func(enc encoding.Encoding, ending string) string {
		for name, text := range files {
			s.Must(lab.WriteFile(filepath.Join(s.Project.Dir, "..", name), saved(t, enc, ending, text)))
		}
		run := s.Conduct("debate", "--yes", "--json", "--rounds=0", "--file=../problem.md",
			"--attach=../run.log", "--rubric=../rubric.md", "--bug=../bug", "--config=../harnesses.toml")
		run.WantExit(0)
		if len(run.Calls) != 3 || !strings.Contains(run.Stdout, `"vendor": "fábrica"`) {
			t.Errorf("%v: the TOML files were not read:\n%s", enc, run.Stdout)
		}
		return rig.PromptsOf(t, run)["round-0/raw/solver-1.1.prompt.md"]
	}
	clean := prompt(unicode.UTF8, "\n")
	for _, want := range []string{"exportação\nperde a “última”", "início\nfim", "mais de €3", "title: Exportação", "evidência"} {
		if !strings.Contains(clean, want) {
			t.Errorf("the prompt lacks %q:\n%s", want, clean)
		}
	}
	for _, enc := range []encoding.Encoding{
		unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if got := prompt(enc, "\r\n"); got != clean {
			t.Errorf("%v gives another prompt:\n%s", enc, got)
		}
	}
}

// In this test only cloud harnesses are ready, so a local-only run is
// refused. The property test of package brief tries the spellings in combination.
func TestEverySpellingOfRestrictedInEveryInput(t *testing.T) {
	t.Parallel()
	const bug = "---\nvisibility: restricted\n---\nSECRET\n"
	const runs, unreadable, localOnly = 0, 2, 4
	front := func(keys string) string { return "---\n" + keys + "\n---\nSECRET\n" }
	s := rig.ScriptedEnv(t, "")
	for content, want := range map[string]int{
		front("visibility: normal"):                             runs,
		front("Visibility :   'RESTRICTED'  # a comment"):       localOnly,
		front("security_suspected: true"):                       localOnly,
		"\n \n" + bug:                                           localOnly,
		saved(t, unicode.UTF8BOM, "\r\n", bug):                  localOnly,
		front("visibility: restrcted"):                          unreadable,
		front("visibility: restricted\nvisibility: normal"):     unreadable,
		front("visibility: restricted\ntitle: [does not parse"): unreadable,

		saved(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n", bug): localOnly,
	} {
		path := filepath.Join(s.Home, "input.md")
		s.Must(lab.WriteFile(path, content))
		for _, args := range [][]string{
			{"debate", "--bug", path}, {"debate", "--file", path}, {"debate", "why", "--attach", path}, {"debate", "-"}, {"debate", content},
			{"verify", "--file", path}, {"debug", "--error=x", "--bug", path}, {"debug", "why", "--error", content},
		} {
			if strings.Contains(args[len(args)-1], "\x00") {
				continue // no argument can hold UTF-16
			}
			cmd := s.Command(s.Project.Dir, "conduct", append(args, "--dry-run", "--json")...)
			cmd.Stdin = strings.NewReader(content)
			out, _ := cmd.CombinedOutput()
			message := map[int]string{runs: `"local_only": false`, unreadable: "cannot tell whether it is restricted", localOnly: "local-only"}[want]
			leaked := want != runs && strings.Contains(string(out), "SECRET")
			if got := cmd.ProcessState.ExitCode(); got != want || !strings.Contains(string(out), message) || leaked {
				t.Errorf("%q by %q: exit %d, want %d\n%s", content, args, got, want, out)
			}
		}
	}
}

// saved returns text as an editor would save it, with this encoding and line ending.
func saved(t *testing.T, enc encoding.Encoding, ending, text string) string {
	t.Helper()
	data, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", ending))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
