package view

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"conduct/internal/plain"
)

// ErrAborted is returned when the user leaves a question unanswered, by Ctrl-D or by a signal that ended
// the context. In the second case the error wraps the context's too.
var ErrAborted = errors.New("no answer was given")

// Confirm asks on stderr and reads from stdin. Only "y" or "yes" agrees: Enter alone declines.
func Confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := ask(ctx, question, "[y/N]")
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
func Choose(ctx context.Context, title string, options []string) (int, error) {
	p := PainterFor(os.Stderr)
	width, _ := size(os.Stderr)
	fmt.Fprintf(os.Stderr, "\n%s\n", wrap(p.Paint(Bold, plain.Text(title)), width))
	for i, option := range options {
		number := p.Paint(Cyan, fmt.Sprintf("%3d", i+1))
		fmt.Fprintln(os.Stderr, hang(wrap(plain.Line(option), width-5), number+"  ", pad("", 5)))
	}
	for {
		answer, err := ask(ctx, "Choose", fmt.Sprintf("[1-%d]", len(options)))
		if err != nil {
			return 0, err
		}
		if i, ok := match(answer, options); ok {
			return i, nil
		}
	}
}

func match(answer string, options []string) (int, bool) {
	if n, err := strconv.Atoi(answer); err == nil {
		return n - 1, n >= 1 && n <= len(options)
	}
	starts := func(option string) bool { return strings.HasPrefix(strings.ToLower(option), strings.ToLower(answer)) }
	i := slices.IndexFunc(options, starts)
	return i, answer != "" && i >= 0 && !slices.ContainsFunc(options[i+1:], starts)
}

// Input returns one line of text, which may be empty.
func Input(ctx context.Context, question string) (string, error) { return ask(ctx, question, "›") }

func ask(ctx context.Context, question, choices string) (string, error) {
	p := PainterFor(os.Stderr)
	fmt.Fprintf(os.Stderr, "%s %s ", p.Paint(Bold, plain.Line(question)), p.Paint(Faint, choices))
	line, err := readLine(ctx, os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return plain.Line(line), err
}

// readLine takes one byte at a time and only when one is waiting, so that no read outlives its question
// and takes the next one's answer.
func readLine(ctx context.Context, in *os.File) (string, error) {
	var line []byte
	for ctx.Err() == nil {
		var waiting unix.FdSet // select, since poll does not work on a terminal under macOS
		waiting.Set(int(in.Fd()))
		patience := unix.NsecToTimeval(int64(50 * time.Millisecond))
		ready, err := unix.Select(int(in.Fd())+1, &waiting, nil, nil, &patience)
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
