package main

import (
	"context"
	"fmt"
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
	// Check the lock before reading. In the other order, a run that ends in between would look interrupted.
	running := runfolder.IsRunning(dir)
	record, err := runfolder.Load(dir)
	if err != nil {
		return err
	}
	a.redactIfRestricted(record.Brief, record.Options.Config)
	switch {
	case running && record.End == nil:
		return a.printRunning(record, c.JSON)
	case c.HTML && !a.redacted:
		return a.showPage(record)
	}
	return a.printResult(record, c.JSON)
}

func (a *app) printRunning(record *runfolder.Record, asJSON bool) error {
	result := record.Result()
	result.Status = runfolder.Running
	result.Reason = ""
	result.Resume = nil
	switch {
	case a.redacted:
		return a.printRedacted(result, asJSON)
	case asJSON:
		return a.printJSON(result)
	}
	fmt.Fprintf(a.stderr, "Running, with %s made. Follow it with: conduct watch %s\n", plain.Count(record.CallsMade(), "call"), record.ID)
	return nil
}

func (a *app) showPage(record *runfolder.Record) error {
	if status := record.Result().Status; status != runfolder.Done {
		return fault.Usage("run %s is %s, so it has no report", record.ID, status).Hint("see its status: conduct show %s", record.ID)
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

// openBrowser reports whether a browser started. It does not wait, because a newly started browser exits only when the
// user closes it.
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
