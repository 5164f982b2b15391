package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"conduct/cmd/conduct/view"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

type showCommand struct {
	runArgument
	projectFlag
	HTML bool `xor:"form" help:"Open report.html in the browser. Into a pipe or a file, print the page."`
	JSON bool `xor:"form" help:"Print the result as JSON."`
}

func (c *showCommand) Run(ctx context.Context, a *app) error {
	dir, err := c.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	// The lock is looked at first, so that a run which ends meanwhile is not taken for an interrupted one.
	running := runfolder.IsRunning(dir)
	record, err := runfolder.Load(dir)
	if err != nil {
		return err
	}
	discreet := discreet(record.Brief, record.Options.Config)
	switch {
	case running && record.End == nil:
		return a.printRunning(record, c.JSON, discreet)
	case c.HTML && !discreet:
		return a.showPage(record)
	}
	return a.printResult(record, c.JSON, discreet)
}

// readReport reads one of the files that a finished run has.
func readReport(record *runfolder.Record, name string) ([]byte, error) {
	data, err := os.ReadFile(record.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Usage("%s is gone", record.Path(name)).Hint("the journal still has the verdict: conduct show %s --json", record.ID)
	}
	return data, err
}

func (a *app) printRunning(record *runfolder.Record, asJSON, discreet bool) error {
	result := record.Result()
	result.Status, result.Reason, result.Resume = runfolder.Running, "", nil
	switch {
	case discreet:
		return a.printBare(result.Redacted(), asJSON)
	case asJSON:
		return a.printJSON(result)
	}
	fmt.Fprintf(a.stderr, "Running, with %s made. Follow it with: conduct watch %s\n", plain.Count(record.CallsMade(), "call"), record.ID)
	return nil
}

func (a *app) showPage(record *runfolder.Record) error {
	if status := record.Result().Status; status != runfolder.Done {
		return fault.Usage("run %s is %s, so it has no report", record.ID, status).Hint("see where it stands: conduct show %s", record.ID)
	}
	path := record.Path(runfolder.ReportFile)
	page, err := readReport(record, runfolder.ReportFile)
	if err != nil {
		return err
	}
	if !view.IsTerminal(a.stdout) {
		fmt.Fprintf(a.stdout, "%s", page)
		fmt.Fprintln(a.stderr, "The page is", plain.Line(path))
		return nil
	}
	fmt.Fprintln(a.stdout, plain.Line(path))
	if !openBrowser(path) {
		fmt.Fprintln(a.stderr, "No browser could be started here. Open that file in one, or set BROWSER.")
	}
	return nil
}

// openBrowser does not wait, since a browser that was not yet running returns only when it is closed.
func openBrowser(path string) bool {
	openers := []string{os.Getenv("BROWSER"), "wslview"}
	if runtime.GOOS == "darwin" {
		openers = append(openers, "open")
	} else if os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" {
		openers = append(openers, "xdg-open")
	}
	for _, opener := range openers {
		if words := strings.Fields(opener); len(words) > 0 {
			browser := exec.Command(words[0], append(words[1:], path)...)
			browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			if browser.Start() == nil {
				return true
			}
		}
	}
	return false
}
