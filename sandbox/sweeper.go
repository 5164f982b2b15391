package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"conduct/internal/tree"
)

// SweepIfKilled starts a process that removes the folder of a lock file if this process dies while it holds
// the lock. Call dismiss before letting go of the lock.
func SweepIfKilled(lockFile string) (dismiss func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, SweepArg, lockFile)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

// Sweep is the main function of the process that [SweepIfKilled] starts with [SweepArg].
func Sweep(lockFile string) error {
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
		return err // the folder is gone, or is another process's by now
	}
	// The folder is moved aside first, so that whoever waits for the lock can start afresh.
	dead := filepath.Dir(lockFile) + ".dead"
	_ = tree.Remove(dead)
	if err := os.Rename(filepath.Dir(lockFile), dead); err != nil {
		return err
	}
	// The dead process's calls may still be writing there for a moment.
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if err := tree.Remove(dead); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
