package answer

import "strings"

// candidate is a stretch of output that began like a JSON object.
type candidate struct {
	// text is valid only during the callback. It is cut at the limit when oversize is set.
	text []byte
	// lead is the letters and digits that came just before, by which an echo is recognised.
	lead     lead
	closed   bool
	oversize bool
	depth    int
}

type lead [2]uint64

func (l *lead) push(c byte) {
	if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' {
		l[0], l[1] = l[0]<<8|l[1]>>56, l[1]<<8|uint64(c)
	}
}

// scanner cuts candidates out of a stream, looking at each byte once. It knows just enough JSON to tell
// where an object ends, or that it never was one; encoding/json judges the rest. On the way it drops
// terminal escapes and trailing commas, and escapes the raw line feeds and tabs of strings.
type scanner struct {
	limit int
	emit  func(candidate)

	escape escapeState
	state  scanState
	recent lead
	open   candidate
	depth  int
	// last is the latest byte that was not white space or a closing quote.
	last byte
}

type scanState int

const (
	inProse scanState = iota
	afterBrace
	betweenValues
	inString
	afterBackslash
	afterString
)

func (s *scanner) write(p []byte) {
	for _, c := range p {
		if (c < ' ' || s.escape != noEscape) && s.escape.swallows(c) {
			continue
		}
		s.step(c)
		s.recent.push(c)
	}
}

func (s *scanner) step(c byte) {
	switch {
	case s.state == inProse:
		if c == '{' {
			s.begin()
		}
	case s.state == inString || s.state == afterBackslash:
		s.stepString(c)
	case c == ' ' || c == '\n' || c == '\t':
		if isLiteral(s.last) && s.state == betweenValues {
			s.keep(' ') // "1 2" must not become 12
			s.last = ' '
		}
	case s.state == afterBrace && c != '"' && c != '}',
		s.state == afterString && strings.IndexByte(":,}]", c) < 0,
		!isLiteral(c) && strings.IndexByte(`{}[]:,"`, c) < 0:
		s.abandon(c)
	default:
		s.stepStructure(c)
	}
}

func isLiteral(c byte) bool { return strings.IndexByte("0123456789+-.Etruefalsn", c) >= 0 }

func (s *scanner) begin() {
	s.open = candidate{text: append(s.open.text[:0], '{'), lead: s.recent, depth: 1}
	s.state, s.depth, s.last = afterBrace, 1, '{'
}

// abandon gives up the open candidate at a byte that cannot continue it. If its last string ended in a
// brace, that string was prose after a stray quote, and its closing quote opened the real object's first key.
func (s *scanner) abandon(c byte) {
	restart := s.state == afterString && s.last == '{'
	s.end()
	if restart {
		s.begin()
		s.stepStructure('"')
	}
	s.step(c)
}

func (s *scanner) end() {
	s.state = inProse
	s.emit(s.open)
}

func (s *scanner) stepStructure(c byte) {
	s.state = betweenValues
	switch c {
	case '"':
		s.state = inString
	case '{', '[':
		if c == '{' {
			s.state = afterBrace
		}
		s.depth++
		s.open.depth = max(s.open.depth, s.depth)
	case '}', ']':
		s.depth--
		if s.last == ',' && s.open.text[len(s.open.text)-1] == ',' {
			s.open.text = s.open.text[:len(s.open.text)-1]
		}
	}
	s.keep(c)
	s.last = c
	if s.depth == 0 {
		s.open.closed = true
		s.end()
	}
}

func (s *scanner) stepString(c byte) {
	switch {
	case s.state == afterBackslash:
		s.state = inString
	case c == '\\':
		s.state = afterBackslash
	case c == '"':
		s.state = afterString
		s.keep(c)
		return
	case c == '\n':
		s.keep('\\')
		s.keep('n')
		return
	case c == '\t':
		s.keep('\\')
		s.keep('t')
		return
	}
	s.keep(c)
	if c != ' ' {
		s.last = c
	}
}

func (s *scanner) keep(c byte) {
	if len(s.open.text) < s.limit {
		s.open.text = append(s.open.text, c)
	} else {
		s.open.oversize = true
	}
}

// escapeState follows a terminal escape sequence across writes.
type escapeState int

const (
	noEscape escapeState = iota
	afterEscape
	inControlSequence
	inCommandString
)

// swallows reports whether c is part of an escape sequence or is a control character other than a line
// feed or a tab. A line feed ends any sequence, so that one left open cannot hide an answer.
func (e *escapeState) swallows(c byte) bool {
	const esc, bell = 0x1b, 0x07
	switch {
	case c == esc:
		*e = afterEscape
	case c == '\n':
		*e = noEscape
		return false
	case *e == noEscape:
		return c != '\t'
	case *e == afterEscape && c == '[':
		*e = inControlSequence
	case *e == afterEscape && strings.IndexByte("]PX^_", c) >= 0:
		*e = inCommandString
	case *e == afterEscape && c >= '0', *e == inControlSequence && c >= '@', c == bell:
		*e = noEscape
	}
	return true
}
