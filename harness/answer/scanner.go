package answer

import "strings"

// candidate is a part of the output that starts like a JSON object.
type candidate struct {
	// text is valid only during the callback. If oversize is set, it is truncated at the limit.
	text []byte
	// precedingText is used to recognise an echo of the prompt.
	precedingText precedingText
	closed        bool
	oversize      bool
	depth         int
}

// precedingText holds the last 16 letters and digits that were pushed.
type precedingText [2]uint64

func (p *precedingText) push(c byte) {
	if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' {
		p[0], p[1] = p[0]<<8|p[1]>>56, p[1]<<8|uint64(c)
	}
}

// scanner extracts candidates from a stream in one pass. It knows just enough JSON to find where an object ends, or
// that the text is not an object. encoding/json checks the rest. It also drops terminal escapes and trailing commas,
// and escapes raw line feeds and tabs in strings.
type scanner struct {
	limit int
	emit  func(candidate)

	escape escapeState
	state  scanState
	recent precedingText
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
		if (c < ' ' || s.escape != noEscape) && s.escape.consume(c) {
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
	s.open = candidate{text: append(s.open.text[:0], '{'), precedingText: s.recent, depth: 1}
	s.state = afterBrace
	s.depth = 1
	s.last = '{'
}

// abandon ends the open candidate at a byte that cannot continue it. If the candidate's last string ended in a brace,
// that string was prose after a stray quote, and its closing quote really opened the first key of an object. Scanning
// then restarts at that brace.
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
	case s.state == afterBackslash && (c == '\n' || c == '\t'):
		s.state = inString
		s.keep('\\') // the backslash escapes nothing, so it stands for itself
		s.stepString(c)
		return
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

// escapeState tracks a terminal escape sequence across writes.
type escapeState int

const (
	noEscape escapeState = iota
	afterEscape
	inControlSequence
	inCommandString
)

// consume updates the state with c, and reports whether c must be dropped. That is so for a part of an escape
// sequence, and for a control character other than a line feed or a tab. A line feed ends any sequence, so that an
// unterminated one cannot hide an answer.
func (e *escapeState) consume(c byte) bool {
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
