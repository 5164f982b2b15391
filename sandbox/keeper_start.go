package sandbox

import (
	"context"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// keeper is conduct's hold on a keeper that it has started.
type keeper struct {
	*streams
	line *net.UnixConn
	// end has it end its processes and exit, and gone is closed when it has.
	end  context.CancelFunc
	gone chan struct{}
}

// startKeeper starts a keeper, which then waits for its order.
func (l *launch) startKeeper(w wiring) (*keeper, error) {
	line, far, err := newLine()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	ctx, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, l.argv[0], l.argv[1:]...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C goes to conduct alone
	cmd.ExtraFiles, cmd.Cancel, cmd.WaitDelay = append([]*os.File{far}, l.files...), line.CloseWrite, patience+grace
	k := &keeper{streams: w.attach(cmd, end), line: line, end: end, gone: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(k.gone)
		tend(cmd, w.tty, started)
	}()
	if err := <-started; err != nil {
		k.await()
		return nil, err
	}
	return k, nil
}

// tend starts cmd, says how that went, and waits for it.
func tend(cmd *exec.Cmd, tty bool, started chan<- error) {
	if tty {
		finish, err := throughTerminal(cmd)
		if err != nil {
			started <- err
			return
		}
		defer finish()
	}
	runtime.LockOSThread() // bwrap dies with the thread that started it
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	if started <- err; err == nil {
		_ = cmd.Wait() // the keeper's notices say how the process ended
	}
}

// await returns when the keeper is gone and its output has been passed on.
func (k *keeper) await() {
	k.settle(nil)
	<-k.gone
	k.end()
	k.line.Close()
}

func newLine() (near *net.UnixConn, far *os.File, err error) {
	syscall.ForkLock.RLock() // a sibling call must not inherit it
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	far = os.NewFile(uintptr(fds[1]), "line")
	if near, err = unixConn(os.NewFile(uintptr(fds[0]), "line")); err != nil {
		far.Close()
		return nil, nil, err
	}
	return near, far, nil
}
