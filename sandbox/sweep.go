package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"conduct/internal/tree"
)

// SweepIfKilled starts a process that removes dir if the current process dies while it holds the lock, which may be in
// dir. Call stop before releasing the lock.
func SweepIfKilled(lockFile, dir string) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, SweepArg, lockFile, dir)
	cmd.Dir = "/"
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the clean-up process: %w", err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

// Sweep is the main function of the process that [SweepIfKilled] starts with [SweepArg].
func Sweep(lockFile, dir string) error {
	lock, err := os.Open(lockFile)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	held, _ := lock.Stat()
	if current, err := os.Stat(lockFile); err != nil || !os.SameFile(held, current) {
		return err // the folder was removed, or already belongs to another process
	}
	// The folder is renamed first, so that a process that waits for the lock can create a new one.
	dead := dir + ".dead"
	_ = tree.Remove(dead)
	if err := os.Rename(dir, dead); err != nil {
		return err
	}
	// The dead process's calls may still be writing there for a moment.
	deadline := time.Now().Add(killTimeout)
	for {
		if err := tree.Remove(dead); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
