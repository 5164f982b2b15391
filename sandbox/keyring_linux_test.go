package sandbox

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"conduct/fixtures/lab"
	"conduct/internal/tree"
)

// greeter is a service on the test's bus.
type greeter struct{}

func (greeter) Greet() (string, *dbus.Error) { return "reached", nil }

// startBus starts a session bus that can start no program, with a greeter under each name.
func (s *scenario) startBus(names ...string) {
	s.Helper()
	must := func(err error) {
		s.Helper()
		if err != nil {
			s.Fatal(err)
		}
	}
	for _, tool := range []string{"dbus-daemon", "dbus-send", BusFilter} {
		lab.Need(s, tool, "install dbus and "+BusFilter)
	}
	settings := s.write(s.root+"/run/bus.xml", `<busconfig><type>session</type><listen>unix:path=`+s.root+`/run/bus</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", settings)
	printed, err := bus.StdoutPipe()
	must(err)
	must(bus.Start())
	s.Cleanup(func() {
		_ = bus.Process.Kill()
		_ = bus.Wait()
	})
	address, err := bufio.NewReader(printed).ReadString('\n')
	must(err)
	address = strings.TrimSpace(address)
	s.Setenv(busVariable, address)
	s.env = append(s.env, busVariable+"="+address)
	for _, name := range names {
		service, err := dbus.Connect(address)
		must(err)
		s.Cleanup(func() { service.Close() })
		must(service.Export(greeter{}, "/", "test.Greeter"))
		_, err = service.RequestName(name, 0)
		must(err)
	}
}

func TestAKeyringOpensNothingElseOfTheSessionBus(t *testing.T) {
	atLevels(t, []Level{Bubblewrap, Landlock}, func(t *testing.T, s *scenario) {
		const keyring, other = "org.freedesktop.secrets", "test.Other"
		s.startBus(keyring, other)
		wantReached := func(want string) {
			t.Helper()
			const line = `for name in %s %s; do dbus-send --print-reply --dest=$name / test.Greeter.Greet >/dev/null 2>&1 && echo $name; done`
			s.wantOutput(want, "sh", "-c", fmt.Sprintf(line, keyring, other))
		}
		s.SessionBus = true
		wantReached(keyring + "\n" + other)
		s.SessionBus, s.Keyring = false, true
		wantReached(keyring)
		if address, _ := s.run("sh", "-c", "echo $"+busVariable); tree.Exists(strings.TrimPrefix(address, "unix:path=")) {
			t.Errorf("%s has outlived its process", address)
		}
		if s.Level == Bubblewrap {
			s.cannot(TryConnect, s.root+"/run/bus")
		}
		s.NoNetwork = true
		wantReached("")
	})
}
