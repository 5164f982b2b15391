package dialect

import (
	"context"
	"os/exec"
	"runtime"
	"time"

	"github.com/godbus/dbus/v5"

	"conduct/sandbox"
)

const keyringTimeout = 10 * time.Second

// keyringHas reports whether the user's keyring has an item. It asks only for the item's name, so it reads no secret and
// the keyring shows no dialog.
func keyringHas(env Env, service, account string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), keyringTimeout)
	defer cancel()
	if runtime.GOOS == "darwin" {
		find := exec.CommandContext(ctx, "/usr/bin/security", "find-generic-password", "-s", service, "-a", account)
		find.Env = []string{"HOME=" + env["HOME"]}
		return find.Run() == nil
	}
	address := sandbox.BusAddress(func(name string) string { return env[name] })
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err != nil {
		return false
	}
	defer bus.Close()
	var unlocked, locked []dbus.ObjectPath
	attributes := map[string]string{"service": service, "account": account}
	err = bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		CallWithContext(ctx, "org.freedesktop.Secret.Service.SearchItems", 0, attributes).Store(&unlocked, &locked)
	return err == nil && len(unlocked)+len(locked) > 0
}
