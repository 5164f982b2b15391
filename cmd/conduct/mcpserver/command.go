package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/privacy"
	"conduct/conductor/protocols/ask"
	"conduct/conductor/protocols/fix"
	"conduct/internal/fault"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// command is one of conduct's own commands, for the server to run in a child process.
type command struct {
	args  []string
	stdin string
}

// with returns the command with more flags.
func (c command) with(flags ...string) command {
	return command{args: slices.Concat(c.args, flags), stdin: c.stdin}
}

// protocolCommand returns the command that runs a protocol for a request.
func (s *Server) protocolCommand(protocol conductor.Protocol, r Request) (command, error) {
	seats, err := r.seatFlags(protocol)
	if err != nil {
		return command{}, err
	}
	args := slices.Concat(
		[]string{protocol.Name, "--dir=" + s.Project}, s.Flags, r.Flags, seats, TextFlag("file", s.inProject(r.File)), TextFlag("bug", r.Bug),
		TextFlag("effort", r.Effort),
	)
	if r.Issue != 0 {
		args = append(args, IntFlag("issue", &r.Issue)...)
	}
	since, err := s.ownRun(r.Since)
	if err != nil {
		return command{}, err
	}
	args = append(args, TextFlag("since", since)...)
	// The command runs at the project's root, so it cannot see that the server was started in a local-only folder.
	rules, err := privacy.Ask(privacy.Question{Project: s.Project, Places: []string{s.startedIn()}})
	if err != nil {
		return command{}, err
	}
	if rules.LocalOnly {
		args = append(args, "--local-only")
	}
	for _, file := range r.Attach {
		args = append(args, TextFlag("attach", s.inProject(file))...)
	}
	if protocol.Name == ask.Protocol.Name {
		args = append(args, r.FromRun)
	} else {
		args = append(args, TextFlag("from-run", r.FromRun)...)
	}
	if protocol.Name == fix.Protocol.Name && r.FromRun != "" {
		rules, err := s.rulesOf(r.FromRun)
		if err != nil {
			return command{}, err
		}
		args = append(args, rules.Flags()...)
	}
	// The problem goes on stdin, because arguments have a size limit and other users can list them.
	if r.Problem != "" {
		args = append(args, "-")
	}
	return command{args: args, stdin: r.Problem}, nil
}

// rulesOf returns what the user required of a patch in one of their runs. The caller can neither give nor drop such a rule.
func (s *Server) rulesOf(run string) (fix.Rules, error) {
	record, _, err := s.load(run)
	if err != nil {
		return fix.Rules{}, err
	}
	return fix.RulesOf(record)
}

// ownRun returns the full id of a run that the user has made in this project. "" and "last" stay as they are. The command
// would trust any folder that it is given, and the caller can write one.
func (s *Server) ownRun(name string) (string, error) {
	if name == "" || name == "last" {
		return name, nil
	}
	record, _, err := s.load(name)
	if err != nil {
		return "", err
	}
	if record.Foreign() {
		return "", fault.Usage("%q is not one of the user's own runs", name).Hint("the runs tool lists them")
	}
	return record.ID, nil
}

// startedIn returns the server's working folder if that is inside the project, and otherwise the project.
func (s *Server) startedIn() string {
	if dir := sandbox.RealPath("."); tree.IsBeneath(dir, s.Project) {
		return dir
	}
	return s.Project
}

// runJSON runs a command with --json, and decodes its output into result.
func (s *Server) runJSON(ctx context.Context, c command, result any) error {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, s.Program, c.with("--json").args...)
	cmd.Dir = s.Project
	cmd.Stdin = strings.NewReader(c.stdin)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := cmd.Run()
	if json.Unmarshal(stdout.Bytes(), result) == nil {
		return nil
	}
	return &commandError{code: cmd.ProcessState.ExitCode(), message: cmp.Or(strings.TrimSpace(stderr.String()), fmt.Sprint(err))}
}

// commandError is the exit code and the message of a command that printed no result.
type commandError struct {
	code    int
	message string
}

func (e *commandError) Error() string { return e.message }

// spentNothing reports whether the exit code is that of bad usage or of a refusal. Both come before any call.
func (e *commandError) spentNothing() bool { return e.code == 2 || e.code == 4 }

// redactForCaller replaces any error about a restricted run, because it may name the run's files. The server cannot
// rely on the command's own redaction: the command may not know that an agent will read its output.
func redactForCaller(err error, restricted bool) error {
	if err == nil || !restricted {
		return err
	}
	return fault.Refused("the input counts as restricted, so the run is local-only, and it could not start").
		Hint("the user can see why by running it in their own shell")
}
