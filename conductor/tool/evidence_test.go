package tool_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/conductor/tool/program"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

func wantMarks(t *testing.T, citations []evidence.Citation, want string) {
	t.Helper()
	if got := strings.Join(lists.Map(citations, func(c evidence.Citation) string { return c.Check }), " "); got != want {
		t.Errorf("the marks are %q, want %q", got, want)
	}
}

func TestWhatASeatRanIsEvidence(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	answer, record := s.ask(question{}, func(c inprocess.Call) string {
		test := s.use(c, 1, "FAIL: want 4\n[command:", "run", "sh test.sh")
		blame := s.use(c, 0, "echo 3", "blame", "sum.sh", "1,1")
		return cite(test, "FAIL: want 4") + cite("["+blame+" exit 0]", "echo 3") + cite(test, "PASS") + cite("command:0123456789", "FAIL")
	})
	cited := answer.Answer.Evidence
	wantMarks(t, cited, "verified verified unfound unfound")
	if text := cited[0].String(); !strings.Contains(text, "`sh test.sh`: exit 1, with the project's files unchanged") {
		t.Errorf("a peer would read: %s", text)
	}
	listed := record.Result().Calls[0].Commands
	if len(listed) != 2 || listed[0].Line != "sh test.sh" || listed[0].Exit != 1 || listed[0].Output != "" || listed[1].Kind != "history" {
		t.Fatalf("result.json has %+v", listed)
	}
	if text := repo.Text(t, record.Dir, "commands", listed[0].ID+".txt"); !strings.Contains(text, "FAIL: want 4") {
		t.Errorf("the command's file has %q", text)
	}
}

func TestAReportOpensACitationToTheWholeOutput(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	answer, record := s.ask(question{}, func(c inprocess.Call) string { return cite(s.use(c, 0, "", "run", "seq 1000 1100"), "1050") })
	var doc report.Document
	doc.Section("Evidence", evidence.Block(answer.Answer.Evidence))
	page := string(report.HTML(record.Report(doc)))
	for _, want := range []string{`data-n="1">1000`, `cited" data-n="51">1050`, `data-n="101">1100`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestChangedFilesAreReported(t *testing.T) {
	lab.Slow(t)
	for name, c := range map[string]struct {
		level sandbox.Level
		lines []string
		want  string
	}{
		"ignored output":        {sandbox.Bubblewrap, []string{"mkdir build; touch build/out $TMPDIR/x", "cat build/out $TMPDIR/x"}, ""},
		"an earlier edit":       {sandbox.Bubblewrap, []string{"echo 'echo 4' > sum.sh", "sh test.sh"}, "sum.sh"},
		"an edit put back":      {sandbox.Bubblewrap, []string{"cp -p sum.sh /tmp; echo 4 > sum.sh; cp -p /tmp/sum.sh ."}, "sum.sh"},
		"a new file":            {sandbox.Bubblewrap, []string{"touch probe.sh", "rm probe.sh"}, "probe.sh"},
		"a new ignore file":     {sandbox.Bubblewrap, []string{"echo '*' > lib/.gitignore; touch lib/hook.sh"}, "lib/.gitignore"},
		"a dependency":          {sandbox.Bubblewrap, []string{"echo x > node_modules/a/a.js", ":"}, "node_modules/a/a.js"},
		"a copied dependency":   {sandbox.Landlock, []string{"echo x > node_modules/a/a.js"}, "node_modules/a/a.js"},
		"a dependency's caches": {sandbox.Bubblewrap, []string{"mkdir node_modules/.vite; touch node_modules/.vite/results"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.level)
			s.req.Tools.Commands = new(true)
			s.Project.Write(repo.Files{"node_modules/a/a.js": "a", "lib/a.sh": "a"})
			answer, _ := s.ask(question{}, func(call inprocess.Call) string {
				for _, line := range c.lines {
					s.use(call, 0, "", "run", line)
				}
				return ""
			})
			if got := strings.Join(answer.Commands[len(c.lines)-1].ChangedFiles, " "); got != c.want {
				t.Errorf("the changed files are %q, want %q", got, c.want)
			}
		})
	}
}

func TestTemporaryFilesLastUntilTheCallEnds(t *testing.T) {
	eachLevel(t, func(t *testing.T, s *scene) {
		answer, _ := s.ask(question{}, func(c inprocess.Call) string {
			s.use(c, 0, "", "run", "echo kept > $TMPDIR/note; printf %s $TMPDIR/note")
			s.use(c, 0, "kept", "run", "cat $TMPDIR/note")
			return ""
		})
		if note := answer.Commands[0].Output; repo.Exists(note) {
			t.Errorf("%s is left", note)
		}
	})
}

func TestAFixerRunsItsTestBeforeAndAfterItsEdit(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	answer, _ := s.ask(question{Writes: true}, func(c inprocess.Call) string {
		s.use(c, 1, "FAIL", "run", "sh test.sh")
		must(t, lab.WriteFile(c.Policy.Dir+"/sum.sh", "echo 4\n"))
		s.use(c, 0, "", "run", "sh test.sh")
		s.use(c, 0, `"lib/new.sh" "package.json"`, "run",
			`rm package.json; mkdir lib build; echo new > lib/new.sh; echo out > build/out; printf 'a\0b' > program`)
		return ""
	})
	var files []string
	for line := range strings.Lines(string(answer.Patch)) {
		if strings.HasPrefix(line, "diff --git") {
			files = append(files, strings.Fields(line)[2])
		}
	}
	if !slices.Equal(files, []string{"a/lib/new.sh", "a/package.json", "a/sum.sh"}) {
		t.Errorf("the patch has %q", files)
	}
	if before, after := answer.Commands[0].ChangedFiles, answer.Commands[1].ChangedFiles; before != nil || len(after) != 1 {
		t.Errorf("the changed files are %q before the edit, and %q after it", before, after)
	}
}

func TestDependenciesCanBeCited(t *testing.T) {
	s := newScene(t, sandbox.CopyOnly)
	s.Project.Write(repo.Files{"node_modules/a/a.js": "exports.a = 1\n", "node_modules/a/.env": "TOKEN=x\n", ".env": "TOKEN=x\n"})
	s.Home.Write(repo.Files{"notes": "TOKEN=x\n"})
	must(t, os.Symlink("../../.env", s.Project.Dir+"/node_modules/a/link"))
	answer, _ := s.ask(question{}, func(inprocess.Call) string {
		return cite("node_modules/a/a.js", "exports.a") + cite("node_modules/a/.env", "TOKEN") + cite("node_modules/a/link", "TOKEN") +
			cite(s.Project.Dir+"/.env", "TOKEN") + cite(s.Home.Dir+"/notes", "TOKEN") + cite("../elsewhere", "x")
	})
	wantMarks(t, answer.Answer.Evidence, "moved unfound unfound unfound outside outside")
}

func TestASeatReadsDependenciesWithoutTheirSecrets(t *testing.T) {
	eachLevel(t, func(t *testing.T, s *scene) {
		s.Project.Write(repo.Files{"node_modules/a/a.js": "exports.a = 1\n", "node_modules/a/.env": secret, ".env": secret})
		s.ask(question{}, func(c inprocess.Call) string {
			var output strings.Builder
			line := "cd " + s.Project.Dir + "; cat node_modules/a/a.js node_modules/a/.env .env"
			_, err := sandbox.Run(c.Context, c.Policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", line}, Stdout: &output})
			if err != nil || output.String() != "exports.a = 1\n" || !strings.Contains(c.Prompt, "node_modules") {
				t.Errorf("the seat read %q, %v", output.String(), err)
			}
			return ""
		})
	})
}

func TestASeatStartsInAProjectWithTooManyFilesToMount(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	files := repo.Files{"node_modules/a/a.js": "a"}
	for i := range 1100 {
		files[fmt.Sprint("file", i)] = "x"
	}
	s.Project.Write(files)
	s.ask(question{}, func(c inprocess.Call) string {
		exit, err := sandbox.Run(c.Context, c.Policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", "test -f file7"}})
		if err != nil || exit.Code != 0 || strings.Contains(c.Prompt, "node_modules") {
			t.Errorf("the seat ended with %+v, %v", exit, err)
		}
		return ""
	})
}

func TestAResumedRunCitesEarlierCommandsAndDoesNotRunThemAgain(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	var shown, unshown string
	var experiment evidence.Command
	var last reply
	s.flow = func(ctx context.Context, run *conductor.Run) error {
		first, err := conductor.Ask(ctx, run, question{Step: "look", Seat: "prober-1"})
		if err != nil {
			return err
		}
		if experiment, err = run.RunLine(ctx, "experiment", conductor.Line{Text: "echo tried; exit 3"}); err != nil {
			return err
		}
		task := evidence.Lines(first.Answer.Evidence) + experiment.Transcript()
		last, err = conductor.Ask(ctx, run, question{Step: "judge", Seat: "prober-2", Task: task})
		return err
	}
	s.Agent = func(c inprocess.Call) harness.Result {
		switch {
		case c.Step == "look":
			shown = s.use(c, 1, "FAIL", "run", "sh test.sh")
			unshown = s.use(c, 0, "private", "run", "echo private")
			return c.Answer("{evidence: [" + cite(shown, "FAIL") + "]}")
		case c.Attempt == 1:
			return inprocess.Fail(harness.Auth)
		}
		return c.Answer("{evidence: [" + cite(shown, "want 4") + cite(experiment.Name(), "tried") + cite(unshown, "private") + "]}")
	}
	paused := s.Run(s.req, s.prepare)
	resumed, err := s.Resume(s.req.Protocol, paused.Dir, runfolder.Decision{Retry: true})
	if err != nil || !resumed.Finished() {
		t.Fatalf("the resumed run: %v, %+v", err, resumed.End)
	}
	wantMarks(t, last.Answer.Evidence, "verified verified unfound")
	if before, after := len(paused.ToolCommands()), len(resumed.ToolCommands()); before != 3 || after != 3 || experiment.Exit != 3 {
		t.Errorf("%d commands before the pause and %d after it; the experiment is %+v", before, after, experiment)
	}
}

func TestASeatIsNotShownWhatCouldNotBeRecorded(t *testing.T) {
	s := newScene(t, sandbox.CopyOnly)
	s.ask(question{}, func(c inprocess.Call) string {
		dir, err := runfolder.Find(s.Project.Dir, "last")
		must(t, err)
		must(t, lab.WriteFile(dir+"/commands", "This file is in the way of the folder."))
		s.use(c, program.ExitRefused, "Nothing was done", "blame", "sum.sh")
		return ""
	})
}
