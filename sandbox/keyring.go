package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
)

// BusFilter is the program that narrows the session bus to the keyring. The whole bus can start programs outside any sandbox.
const BusFilter = "xdg-dbus-proxy"

// keyringServices are the bus names of the Secret Service, and of KDE's own interface to its keyring.
const keyringServices = "org.freedesktop.secrets org.kde.kwalletd5 org.kde.kwalletd6"

// CanFilterBus reports whether [Policy.Keyring] can be used here.
func CanFilterBus() bool {
	_, err := exec.LookPath(BusFilter)
	return err == nil
}

// BusAddress returns the address of the session bus that a process with this environment uses, or "".
func BusAddress(getenv func(string) string) string {
	if dir := getenv("XDG_RUNTIME_DIR"); getenv(busVariable) == "" && dir != "" {
		return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
	}
	return getenv(busVariable)
}

// openKeyring starts the filter if the policy asks for the keyring, and sets p.keyringSocket. The caller must call stop.
func (p *Policy) openKeyring() (stop func(), err error) {
	address := BusAddress(os.Getenv)
	if !p.Keyring || p.NoNetwork || address == "" || p.Level != Bubblewrap && p.Level != Landlock {
		return func() {}, nil
	}
	// Under bubblewrap each call has its own /tmp, so no other call can find this socket. The path is also short enough.
	dir, err := os.MkdirTemp("/tmp", "conduct-keyring-")
	if err != nil {
		return nil, err
	}
	p.keyringSocket = filepath.Join(dir, "bus")
	// The filter writes a byte to this pipe when it is ready, and exits when conduct's end closes, also if conduct is killed.
	ownEnd, filterEnd, err := os.Pipe()
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	filter := exec.Command(BusFilter, "--fd=3", address, p.keyringSocket, "--filter")
	for name := range strings.FieldsSeq(keyringServices) {
		filter.Args = append(filter.Args, "--talk="+name)
	}
	var stderr headBuffer
	filter.Stderr = &stderr
	filter.Dir = "/"
	filter.Env = []string{}
	filter.ExtraFiles = []*os.File{filterEnd}
	filter.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A CLI may still save its login after Ctrl-C.
	stop = func() {
		ownEnd.Close()
		_ = filter.Wait() // The call's own result says whether the keyring worked.
		_ = os.RemoveAll(dir)
	}
	err = filter.Start()
	filterEnd.Close()
	if err == nil {
		_, err = ownEnd.Read(make([]byte, 1))
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("%s did not open the keyring: %w: %s", BusFilter, err, stderr.String())
	}
	return stop, nil
}
