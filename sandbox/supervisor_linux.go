package sandbox

import (
	"bytes"
	"os"
	"strconv"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// setUpSupervisor makes the supervisor the parent of every daemon that the process leaves behind, and stops those
// processes from reading the supervisor's memory and descriptors.
func setUpSupervisor() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// descendants returns the ids of the descendants of this process.
func descendants() []int {
	self := os.Getpid()
	if seen, _ := os.Readlink("/proc/self"); seen != strconv.Itoa(self) {
		return nil // this /proc belongs to another namespace, so its ids are of other processes
	}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The state and the parent's id follow the name, which is in parentheses and may contain any character.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && pid != self {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[self]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

func isMainThread() bool { return unix.Gettid() == unix.Getpid() }

// confineThread restricts the calling thread, and so the processes that it starts.
func (r execRequest) confineThread() error {
	if r.Ruleset == 0 {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if r.DropCapabilities {
		if err := dropCapabilities(); err != nil {
			return err
		}
	}
	return ll.LandlockRestrictSelf(int(r.Ruleset), 0)
}

// dropCapabilities removes the capabilities with which root could bypass Landlock, for example to read the environment
// of another process. It keeps the one that ignores file modes, because neither Landlock nor a mount relies on those.
func dropCapabilities() error {
	var sets [2]unix.CapUserData
	if hasCapability(unix.CAP_DAC_OVERRIDE) {
		sets[0] = unix.CapUserData{Effective: 1 << unix.CAP_DAC_OVERRIDE, Permitted: 1 << unix.CAP_DAC_OVERRIDE}
	}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}

func hasCapability(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}
