package tool

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/tool/program"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// History reads the project's git history, without what is withheld. Its arguments come from a model. An empty path, and a line
// of 0, mean no limit.
type History interface {
	Log(ctx context.Context, path string) (string, error)
	Blame(ctx context.Context, path string, from, to int) (string, error)
	Show(ctx context.Context, revision, path string) (string, error)
}

const maxReadTime = time.Minute

// read answers log, blame and show.
func (s *Session) read(ctx context.Context, args []string) (Result, error) {
	if !s.count(&s.reads, maxReads) {
		return Result{}, fmt.Errorf("a call may read history at most %d times, so go on with what you have", maxReads)
	}
	timeout := min(maxReadTime, time.Until(s.lastMoment()))
	if timeout <= 0 {
		return Result{}, errNoTime
	}
	given := lists.Filter(args, func(arg string) bool { return arg != "" })
	line := s.config.Place.Secrets.Remove(strings.Join(lists.Map(given, plain.Shell), " "))
	s.activity("reading history: " + line)
	started := time.Now()
	history, err := s.config.History()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	text, err := s.query(ctx, history, args)
	if ctx.Err() != nil {
		return Result{}, fmt.Errorf("reading the history took more than %s, so ask for less", timeout.Round(time.Second))
	}
	if err != nil {
		return Result{}, err
	}
	var printed output
	_, _ = printed.Write([]byte(text)) // its only error is for stopping a process
	return Result{Command: evidence.Command{
		ID: newID(), Kind: evidence.KindHistory, Line: line, Output: printed.text(s.config.Place.Secrets), Seconds: time.Since(started).Seconds(),
	}}, nil
}

func (s *Session) query(ctx context.Context, history History, args []string) (string, error) {
	var operands [2]string
	count := copy(operands[:], args[1:])
	first, second := operands[0], operands[1]
	switch name := args[0]; {
	case count < len(args)-1:
	case name == program.Log && second == "":
		return history.Log(ctx, s.relative(first))
	case name == program.Show && first != "":
		return history.Show(ctx, first, s.relative(second))
	case name == program.Blame && first != "":
		if from, to, ok := parseRange(second); ok {
			return history.Blame(ctx, s.relative(first), from, to)
		}
	}
	return "", usageError("write it as: " + usages[args[0]])
}

// parseRange reads "FROM,TO", or "" for all lines.
func parseRange(text string) (from, to int, ok bool) {
	if text == "" {
		return 0, 0, true
	}
	first, last, _ := strings.Cut(text, ",")
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	return from, to, fromErr == nil && toErr == nil && from >= 1 && (to == 0 || to >= from)
}

// relative turns a path in the seat's working folder, which CLIs like to write in full, into one from the project's root.
func (s *Session) relative(path string) string {
	place := s.config.Place
	roots := []string{place.Shared.Dir, place.Policy.Project}
	if place.Editable != nil {
		roots = append(roots, place.Editable.Dir)
	}
	for _, root := range roots {
		if rel, err := filepath.Rel(root, path); err == nil && filepath.IsAbs(path) && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}
