package sandbox

import "errors"

var errNeedsLinux = errors.New("this level needs Linux")

func (*launch) bubblewrap(*ruling) error { return errNeedsLinux }

func (*launch) landlock(*ruling) error { return errNeedsLinux }

func (order) confineThread() error { return nil }

// adoptOrphans can do nothing on macOS, so a process that leaves its group is not found.
func adoptOrphans() error { return nil }

func descendants() []int { return nil }

// isMainThread may always be false on macOS, where no single thread is confined.
func isMainThread() bool { return false }
