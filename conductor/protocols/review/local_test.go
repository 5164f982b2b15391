package review_test

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

func TestALocalOnlyReviewRunsToItsEnd(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	lab.Need(t, "bash", "install it with your package manager")
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	t.Cleanup(func() { _ = listener.Close() })
	connect := fmt.Sprintf("bash -c ': > /dev/tcp/127.0.0.1/%d' && echo network open || echo network closed\n",
		listener.Addr().(*net.TCPAddr).Port)
	s.Project.Write(repo.Files{"test.sh": connect + shop()["test.sh"]})
	s.script(object{"step": "review", "shell": connect, "answer": passes(nil)})
	wantNetwork := func(r reviewRun, round int, state string) {
		t.Helper()
		wantText(t, r.file("round-0/raw/reviewer-1-review.1.stderr"), state)
		wantText(t, r.prompt(round, "reviewer-1", "assess-tests"), "\n"+state+"\n")
	}
	wantNetwork(s.review().want("0 nice PASS"), 0, "network open")

	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'\n",
		filepath.Join(s.Root, "agent.yaml")))
	wantNetwork(s.review("--local-only").want("0 nice PASS"), 0, "network closed")

	s.script(
		object{"step": "review", "round": 0, "shell": connect, "answer": fails("Wrong")},
		object{"step": "fix", "write": object{"price.sh": fixedPrice}},
		object{"step": "review", "answer": passesFixedPrice})
	s.review("--local-only", "--fresh", "--fix", "--max-calls=2", "--no-reask").want("3")
	r := s.parse(s.Conduct("resume", "--json", "--max-calls=6")).want("1 fixed PASS")
	wantNetwork(r, 1, "network closed")
	wantText(t, r.file("verdict.md"), "ocal-only")
	for _, call := range r.Calls {
		if call.Harness != "inhouse" {
			t.Errorf("%s was asked of %s", call.Step, call.Harness)
		}
	}
}
