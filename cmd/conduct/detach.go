package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// detachLog is the file of the run folder that gets what a detached run would have printed.
const detachLog = "detached.log"

// detach hands a run to a "conduct resume" in a session of its own, and returns once that has taken it up.
func (f driveFlags) detach(ctx context.Context, a *app, runner *conductor.Runner) error {
	run := runner.Record()
	self, err := os.Executable()
	if err = errors.Join(err, runner.Release()); err != nil {
		return err
	}
	log, err := os.OpenFile(run.Path(detachLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	child := exec.Command(self, resumeArgs(run.Dir, runner.Options)...)
	child.Stdout, child.Stderr, child.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return err
	}
	if err := awaitTakeUp(ctx, run, child); err != nil {
		return err
	}
	result := run.Result().Redacted()
	result.Status = runfolder.Running
	if f.JSON {
		return a.printJSON(result)
	}
	fmt.Fprintln(a.stdout, run.ID)
	fmt.Fprintf(a.stderr, "Running in the background. Follow it with: conduct watch %s\n", run.ID)
	return nil
}

// resumeArgs passes on the options that the journal does not hold.
func resumeArgs(dir string, o runfolder.ProcessOptions) []string {
	args := []string{"resume", dir, "--config=" + o.Config}
	if o.Timeout > 0 {
		args = append(args, "--timeout="+o.Timeout.String())
	}
	for flag, n := range map[string]int64{"--jobs=": int64(o.Jobs), "--max-output=": o.MaxOutput, "--max-answer=": o.MaxAnswer} {
		if n > 0 {
			args = append(args, flag+strconv.FormatInt(n, 10))
		}
	}
	return args
}

// awaitTakeUp waits until the child has written to the journal, so that nobody who looks next finds the run dead.
func awaitTakeUp(ctx context.Context, run *runfolder.Record, child *exec.Cmd) error {
	exited := make(chan struct{})
	go func() { _ = child.Wait(); close(exited) }()
	for gone := false; ; {
		if now, err := runfolder.Load(run.Dir); err != nil || now.Seq > run.Seq {
			return err
		}
		if gone {
			return fault.Refused("run %s could not go on in the background", run.ID).Hint("%s says why", run.Path(detachLog))
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
