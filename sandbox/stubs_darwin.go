package sandbox

import "errors"

var errNeedsLinux = errors.New("this level needs Linux")

func (*launch) bubblewrap(*resolvedPolicy) error { return errNeedsLinux }

func (*launch) landlock(*resolvedPolicy) error { return errNeedsLinux }

func (execRequest) confineThread() error { return nil }

// setUpSupervisor does nothing, because macOS cannot adopt orphans. A process that leaves its group is not found.
func setUpSupervisor() error { return nil }

func descendants() []int { return nil }

// isMainThread may always be false on macOS, where no single thread is confined.
func isMainThread() bool { return false }
