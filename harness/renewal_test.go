package harness_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"conduct/fixtures/fakeapi"
	"conduct/harness"
)

const renewingKeys = "dialect = 'claude'\nlogin_files = ['~/login.json']\nlogin_expiry = '*.expires'\n"

// The parts of an agent's script. meet waits until three agents have come that far.
const (
	meet   = `echo >> ~/arrived; until [ "$(wc -l < ~/arrived)" -ge 3 ]; do sleep 0.05; done` + "\n"
	think  = `echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Let me see."}]}}'` + "\n"
	finish = `echo '{"type":"result","subtype":"success","structured_output":{"note":"done"}}'` + "\n"
	// renew leaves the file half written for a moment, and fails if the refresh token was used before.
	renew = `if ! grep -q renewed ~/login.json; then
		mkdir ~/used || exit 1
		sleep 0.2; echo '{' > ~/login.json; sleep 0.2
		echo '{"renewed": {"expires": 99999999999999}}' > ~/login.json
	fi` + "\n"
)

func loginExpiringIn(life time.Duration) string {
	return fmt.Sprintf(`{"vendor": {"expires": %d}}`, time.Now().Add(life).UnixMilli())
}

// runThree makes three calls at once.
func (f *fixture) runThree() (results [3]harness.Result) {
	d, err := f.catalog.Get("mine")
	if err != nil {
		f.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	var calls sync.WaitGroup
	for i := range results {
		call := f.call
		call.Dir += strconv.Itoa(i)
		calls.Go(func() {
			var err error
			if results[i], err = d.Run(ctx, call); err != nil {
				f.Error(err)
			}
		})
	}
	calls.Wait()
	return results
}

func TestCallsWaitOnlyForARenewal(t *testing.T) {
	for name, c := range map[string]struct{ login, script string }{
		"expired":           {loginExpiringIn(-time.Hour), renew + meet},
		"about to expire":   {loginExpiringIn(4 * time.Minute), renew + meet},
		"expired token":     {fmt.Sprintf(`{"vendor": {"expires": %q}}`, fakeapi.Token(-time.Hour)), renew + meet},
		"half written":      {`{"vendor"`, renew + meet},
		"fresh":             {loginExpiringIn(time.Hour), meet},
		"fresh token":       {fmt.Sprintf(`{"vendor": {"expires": %q}}`, fakeapi.Token(time.Hour)), meet},
		"never expires":     {`{"vendor": {"expires": 0}}`, meet},
		"not renewed yet":   {loginExpiringIn(4 * time.Minute), think + meet},
		"expired, not used": {loginExpiringIn(-time.Hour), "mkdir ~/first && " + think + meet},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, renewingKeys, c.script+finish)
			write(t, filepath.Join(f.home, "login.json"), c.login)
			for _, r := range f.runThree() {
				if r.Status != harness.OK {
					t.Errorf("got %s: %s", r.Status, r.Message)
				}
			}
		})
	}
}

func TestNextCallRenewsIfTheFirstFails(t *testing.T) {
	// codex's report that it is connecting must not be taken for a reply without the login.
	f := newFixture(t, strings.Replace(renewingKeys, "claude", "codex", 1), `
		mkdir ~/first && { echo '{"type":"error","message":"url: wss://vendor"}'; sleep 0.3; exit 1; }
		`+renew+`
		echo '{"type":"item.completed","item":{"type":"agent_message","text":"{\"note\":\"done\"}"}}'
		echo '{"type":"turn.completed"}'`)
	login := filepath.Join(f.home, "login.json")
	write(t, login, loginExpiringIn(-time.Hour))
	failed := 0
	for _, r := range f.runThree() {
		if r.Status != harness.OK {
			failed++
		}
	}
	if text, _ := os.ReadFile(login); failed != 1 || !strings.Contains(string(text), "renewed") {
		t.Errorf("%d calls failed, and the login is %s", failed, text)
	}
}
