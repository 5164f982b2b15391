package tool_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/sandbox"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

type finding struct {
	Evidence []evidence.Citation `json:"evidence"`
}

type (
	question = conductor.Question[finding]
	reply    = conductor.Reply[finding]
)

var role = conductor.Role{Name: "prober", Flag: "probers", Default: 2}

// scene is a project in git with a small protocol, whose seats are Go functions. Their commands are really confined.
type scene struct {
	*inprocess.Env
	t    testing.TB
	req  conductor.Request
	flow func(context.Context, *conductor.Run) error
}

func newScene(t testing.TB, level sandbox.Level) *scene {
	if err := level.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s := &scene{Env: inprocess.New(t, nil), t: t}
	s.Project = repo.New(t, repo.Files{
		"sum.sh": "echo 3\n", "test.sh": `[ "$(sh sum.sh)" = 4 ] || { echo "FAIL: want 4"; exit 1; }` + "\n",
		".gitignore": "build\nnode_modules\n", "package.json": "{}",
	})
	flow := func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		return conductor.Outcome{Name: "done"}, s.flow(ctx, run)
	}
	s.req = s.Request(conductor.Protocol{Name: "probe", Roles: []conductor.Role{role}, Flow: flow}, "Why does the test fail?")
	s.req.Options.Confine = string(level)
	return s
}

func (s *scene) prepare(plan *conductor.Plan) error {
	if err := plan.Seat(s.t.Context(), role.Seats(nil)); err != nil {
		return err
	}
	return plan.Freeze(nil, runfolder.Bill{Min: 1, Max: 3})
}

// ask runs one question. seat acts for it, and returns its citations in YAML.
func (s *scene) ask(q question, seat func(inprocess.Call) string) (answer reply, record *runfolder.Record) {
	s.t.Helper()
	q.Step, q.Seat = "look", "prober-1"
	s.flow = func(ctx context.Context, run *conductor.Run) (err error) {
		answer, err = conductor.Ask(ctx, run, q)
		return err
	}
	s.Agent = func(c inprocess.Call) harness.Result { return c.Answer("{evidence: [" + seat(c) + "]}") }
	record = s.Run(s.req, s.prepare)
	if record.End.Status != runfolder.Done {
		s.t.Fatalf("the run is %s: %s", record.End.Status, record.End.Reason)
	}
	return answer, record
}

// use runs the tool, checks its exit code and a part of its output, and returns the name by which to cite it.
func (s *scene) use(c inprocess.Call, exit int, part string, args ...string) string {
	s.t.Helper()
	output, code := c.UseTool(args...)
	if code != exit || !strings.Contains(output, part) {
		s.t.Errorf("%q gave exit %d, want %d with %q:\n%.2000s", args, code, exit, part, output)
	}
	return regexp.MustCompile(`command:\w+`).FindString(output)
}

func cite(file, quote string) string {
	return `{file: "` + file + `", line: 0, quote: "` + quote + `"},`
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
