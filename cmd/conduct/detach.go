package main

import (
	"context"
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

// detachLog is the file in the run folder that receives the output of a detached run.
const detachLog = "detached.log"

// detach passes a run to a "conduct resume" in its own session, and returns once that process has opened the run. It
// prints only the run's id, status and folder, so it uses the unredacted streams.
func (f driveFlags) detach(ctx context.Context, a *app, runner *conductor.Runner) error {
	record := runner.Record()
	if err := runner.Release(); err != nil {
		return fmt.Errorf("releasing the run: %w", err)
	}
	child, err := startResume(record, runner.Options)
	if err != nil {
		return fmt.Errorf("starting the run in the background: %w", err)
	}
	if err := awaitResumed(ctx, record, child); err != nil {
		return err
	}
	if f.JSON {
		result := record.Result()
		result.Status = runfolder.Running
		return a.printRedacted(result, true)
	}
	fmt.Fprintln(a.unredacted.stdout, record.ID)
	fmt.Fprintf(a.unredacted.stderr, "Running in the background. Follow it with: conduct watch %s\n", record.ID)
	return nil
}

func startResume(record *runfolder.Record, options runfolder.ProcessOptions) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(record.Path(detachLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	child := exec.Command(self, resumeArgs(record.Dir, options)...)
	child.Stdout, child.Stderr = log, log
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return child, child.Start()
}

// resumeArgs returns the child's arguments. They include the process options, because the journal does not hold those.
func resumeArgs(dir string, o runfolder.ProcessOptions) []string {
	args := []string{"resume", dir, "--config=" + o.Config, "--wait=" + o.Wait.String()}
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

// awaitResumed waits until the child has written to the journal. Before that, the run would look interrupted.
func awaitResumed(ctx context.Context, record *runfolder.Record, child *exec.Cmd) error {
	exited := make(chan struct{})
	go func() {
		_ = child.Wait()
		close(exited)
	}()
	hasExited := false
	for {
		current, err := runfolder.Load(record.Dir)
		if err != nil {
			return err
		}
		if current.Seq > record.Seq {
			return nil
		}
		if hasExited {
			return fault.Refused("run %s could not continue in the background", record.ID).Hint("%s says why", record.Path(detachLog))
		}
		select {
		case <-exited:
			hasExited = true
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
