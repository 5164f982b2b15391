package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"conduct/internal/plain"
)

// ErrAborted is returned when the user does not answer a question, but presses Ctrl-D or sends a signal that ends
// the context. In the second case the error wraps the context's too.
var ErrAborted = errors.New("no answer was given")

// Prompter writes questions to Out, and reads the answers from In.
type Prompter struct {
	In  *os.File
	Out io.Writer
}

// Confirm asks a yes-or-no question. Only "y" or "yes" agrees: Enter alone declines.
func (p Prompter) Confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := p.ask(ctx, question, "[y/N]")
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, nil
		}
	}
}

// Choose returns the index of the option that the user names by its number or its first letters. There is
// no default, so an Enter pressed while waiting for a run chooses nothing.
func (p Prompter) Choose(ctx context.Context, title string, options []string) (int, error) {
	painter := PainterFor(p.Out)
	width, _ := size(p.Out)
	fmt.Fprintf(p.Out, "\n%s\n", wrap(painter.Paint(Bold, plain.Text(title)), width))
	for i, option := range options {
		number := painter.Paint(Cyan, fmt.Sprintf("%3d", i+1))
		fmt.Fprintln(p.Out, hang(wrap(plain.Line(option), width-5), number+"  ", pad("", 5)))
	}
	for {
		answer, err := p.ask(ctx, "Choose", fmt.Sprintf("[1-%d]", len(options)))
		if err != nil {
			return 0, err
		}
		if i, ok := match(answer, options); ok {
			return i, nil
		}
	}
}

// match returns the option with this number, or the only one that starts with these letters.
func match(answer string, options []string) (int, bool) {
	if n, err := strconv.Atoi(answer); err == nil {
		return n - 1, n >= 1 && n <= len(options)
	}
	starts := func(option string) bool { return strings.HasPrefix(strings.ToLower(option), strings.ToLower(answer)) }
	i := slices.IndexFunc(options, starts)
	return i, answer != "" && i >= 0 && !slices.ContainsFunc(options[i+1:], starts)
}

// Input returns one line of text, which may be empty.
func (p Prompter) Input(ctx context.Context, question string) (string, error) {
	return p.ask(ctx, question, "›")
}

func (p Prompter) ask(ctx context.Context, question, choices string) (string, error) {
	painter := PainterFor(p.Out)
	fmt.Fprintf(p.Out, "%s %s ", painter.Paint(Bold, plain.Line(question)), painter.Paint(Faint, choices))
	line, err := readLine(ctx, p.In)
	if err != nil {
		fmt.Fprintln(p.Out)
	}
	return plain.Line(line), err
}

// readLine reads one byte at a time, and only when one is available. A read that was still blocked after its question
// ended would take the answer to the next question.
func readLine(ctx context.Context, in *os.File) (string, error) {
	var line []byte
	for ctx.Err() == nil {
		// This uses select, because poll does not work on a terminal under macOS.
		var readable unix.FdSet
		readable.Set(int(in.Fd()))
		timeout := unix.NsecToTimeval(int64(50 * time.Millisecond))
		ready, err := unix.Select(int(in.Fd())+1, &readable, nil, nil, &timeout)
		if errors.Is(err, unix.EINTR) || err == nil && ready == 0 {
			continue
		}
		var b [1]byte
		if _, err := in.Read(b[:]); err != nil {
			return "", ErrAborted
		}
		if b[0] == '\n' {
			return string(line), nil
		}
		line = append(line, b[0])
	}
	return "", fmt.Errorf("%w: %w", ErrAborted, ctx.Err())
}
