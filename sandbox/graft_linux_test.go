package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// wrapBwrap puts first on PATH a bwrap that runs a shell line before the real one.
func (s *scene) wrapBwrap(line string) {
	bwrap, _ := exec.LookPath("bwrap")
	s.put(s.root+"/bin/bwrap", fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"\n", line, bwrap))
	s.Setenv("PATH", s.root+"/bin")
}

func TestGraftSparesBwrapTheEntriesOfHome(t *testing.T) {
	if kernelSetting("kernel/apparmor_restrict_unprivileged_userns") == "1" {
		t.Skip("AppArmor leaves every mount to bwrap")
	}
	s := newScene(t, Bubblewrap, usualLayout)
	for i := range 150 {
		s.put(fmt.Sprintf("%s/entry%d/file", s.home, i), "there")
	}
	s.wrapBwrap(`echo "$@" >>` + s.root + "/launches")
	s.prints("there", "cat", s.home+"/entry149/file")
	if launches, _ := os.ReadFile(s.root + "/launches"); len(launches) == 0 || strings.Contains(string(launches), "/entry7") {
		t.Errorf("bwrap was given %s", launches)
	}
}

func TestGraftLeavesNoWayToTheRealHome(t *testing.T) {
	for name, line := range map[string]string{
		"the keeper mounts": "",
		"a setuid bwrap":    `case "$*" in *CAP_SYS_ADMIN*) echo "bwrap: --cap-add in setuid mode can be used only by root" >&2; exit 1; esac`,
		"a security module": `for a; do shift; [ "$a" = CAP_SYS_ADMIN ] && a=CAP_DAC_OVERRIDE; set -- "$@" "$a"; done`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Bubblewrap, usualLayout)
			s.put(s.home+"/folder/file", "decoy")
			s.wrapBwrap(line)
			s.can(TryRead, s.home+"/notes", s.home+"/folder/file")
			s.cannot(TryWrite, s.home+"/notes", s.home+"/folder/file", s.home+"/folder/new", s.home+"/new")
			s.prints("", "sh", "-c", `for root in "" /proc/1/root /proc/1/task/*/root; do cat $root`+graftSource+`/.ssh/id; done 2>/dev/null`)
			// A CLI may nest a namespace of its own, and still cannot lift the cover there.
			s.prints("", "sh", "-c", `unshare -Uc --keep-caps -m sh -c 'umount -l `+graftSource+`; cat `+graftSource+`/.ssh/id' 2>/dev/null`)
			s.prints("", "sh", "-c", `grep -E '^Cap(Prm|Amb)' /proc/self/status | grep -v '[[:space:]]0*[02]$'`)
		})
	}
}
