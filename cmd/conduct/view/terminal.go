// Package view draws what conduct shows on a terminal: Markdown laid out for reading, tables, menus and the live
// view of a run. Any other output gets plain text.
//
// The terminal stays in its ordinary line mode throughout, so Ctrl-C and Ctrl-Z are always signals and a
// killed process leaves nothing to restore. Only the sixteen colours of the user's own theme are used, and
// none with NO_COLOR or TERM=dumb. Escape sequences in the text itself are removed.
package view

import (
	"io"
	"os"

	"golang.org/x/term"
)

// file is a stream that has a file descriptor.
type file interface{ Fd() uintptr }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(file)
	return ok && term.IsTerminal(int(f.Fd()))
}

// size returns the terminal's columns and rows, or 80 by 24 if they are unknown.
func size(w io.Writer) (columns, rows int) {
	if f, ok := w.(file); ok {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

// understandsEscapes reports whether w is a terminal whose cursor can be moved.
func understandsEscapes(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// Style is a pair of SGR codes. The second undoes only the first, so styles nest.
type Style struct{ on, off string }

// These are all the styles that conduct uses.
var (
	Bold   = Style{"1", "22"}
	Faint  = Style{"2", "22"}
	Italic = Style{"3", "23"}
	Red    = Style{"31", "39"}
	Green  = Style{"32", "39"}
	Yellow = Style{"33", "39"}
	Cyan   = Style{"36", "39"}
)

// Painter styles text for one stream. The zero Painter leaves text as it is.
type Painter struct{ enabled bool }

// PainterFor returns the Painter that suits w.
func PainterFor(w io.Writer) Painter {
	return Painter{understandsEscapes(w) && os.Getenv("NO_COLOR") == ""}
}

// Paint returns s in a style.
func (p Painter) Paint(style Style, s string) string {
	if !p.enabled || s == "" || style == (Style{}) {
		return s
	}
	return "\x1b[" + style.on + "m" + s + "\x1b[" + style.off + "m"
}
