package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"conduct/internal/fault"
)

// Level names the mechanism that confines a process, which decides how much of a [Policy] the kernel enforces.
type Level string

// The levels, strongest first.
const (
	Bubblewrap Level = "bubblewrap"
	Seatbelt   Level = "seatbelt"
	Landlock   Level = "landlock"
	CopyOnly   Level = "copy"
)

var levelStrength = map[Level]int{CopyOnly: 1, Landlock: 2, Seatbelt: 3, Bubblewrap: 4}

// Weaker returns the level that guarantees less. An empty level is ignored, so it can be the initial value in a loop
// over a run's calls.
func Weaker(a, b Level) Level {
	if a == "" || b != "" && levelStrength[b] < levelStrength[a] {
		return b
	}
	return a
}

// ClosesNetwork reports whether the level enforces [Policy.NoNetwork].
func (l Level) ClosesNetwork() bool { return l == Bubblewrap || l == Seatbelt }

// Levels returns the levels that exist on this operating system, strongest first.
func Levels() []Level {
	if runtime.GOOS == "darwin" {
		return []Level{Seatbelt, CopyOnly}
	}
	return []Level{Bubblewrap, Landlock, CopyOnly}
}

// Choose returns the level named by want, or for "auto" the strongest that works here.
func Choose(ctx context.Context, want string) (Level, error) {
	if want != "" && want != "auto" {
		if levelStrength[Level(want)] == 0 {
			return "", fault.Usage("there is no confinement level %q", want).
				Hint("use auto, bubblewrap, landlock, seatbelt or copy")
		}
		return Level(want), Level(want).Check(ctx)
	}
	for _, level := range Levels() {
		if err := level.Check(ctx); !fault.Is(err, fault.Refusal) {
			return level, err
		}
	}
	return CopyOnly, nil
}

// Check starts a process at the level. If that fails, the error is a refusal whose hint says how to fix it.
func (l Level) Check(ctx context.Context) error {
	if l == CopyOnly {
		return nil
	}
	if (l == Seatbelt) != (runtime.GOOS == "darwin") {
		return fault.Refused("confinement level %s does not exist on %s", l, runtime.GOOS).Hint("use --confine auto")
	}
	var stderr headBuffer
	exit, err := Run(ctx, Policy{Level: l, NoNetwork: true}, Process{Argv: []string{"/bin/sh", "-c", ":"}, Stderr: &stderr})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil && exit.Code == 0:
		return nil
	case err == nil:
		err = fmt.Errorf("exit status %d: %s", exit.Code, stderr.String())
	}
	if l == Bubblewrap {
		return diagnoseBubblewrap(err, kernelSetting)
	}
	refusal := fault.Refused("%s does not work here: %w", l, err)
	if l == Landlock {
		return refusal.Hint("it needs Linux 5.13 or newer, with landlock in /sys/kernel/security/lsm; or use --confine auto")
	}
	return refusal.Hint("sandbox-exec cannot start inside another sandbox: run conduct from an ordinary terminal")
}

func diagnoseBubblewrap(err error, setting func(name string) string) error {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fault.Refused("bubblewrap is not installed: there is no bwrap on PATH").
			Hint(`run "sudo apt install bubblewrap" (or dnf install, or pacman -S)`)
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fault.Refused("bubblewrap is installed, but AppArmor blocks it: %w", err).
			Hint(`run "sudo apt install apparmor-profiles && ` +
				`sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && ` +
				`sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"`)
	case setting("kernel/unprivileged_userns_clone") == "0":
		return fault.Refused("bubblewrap is installed, but user namespaces are off: %w", err).
			Hint(`run "sudo sysctl kernel.unprivileged_userns_clone=1"`)
	case setting("user/max_user_namespaces") == "0":
		return fault.Refused("bubblewrap is installed, but user namespaces are off: %w", err).
			Hint(`run "sudo sysctl user.max_user_namespaces=15000"`)
	}
	return fault.Refused("bubblewrap is installed, but cannot make its namespaces: %w", err).
		Hint("run conduct outside the container, or start it with --security-opt seccomp=unconfined " +
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined")
}

func kernelSetting(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}
