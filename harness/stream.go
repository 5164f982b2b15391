package harness

import (
	"bytes"
	"os"
)

// stream is one of the two pipes.
type stream struct {
	file *os.File
	size int64
	// tail holds the latest text. For a dialect's stdout, it holds only the lines that are not events.
	tail tail
	// line is the start of the current line, which began at offset lineStart of the file.
	line      []byte
	lineStart int64
	// unsaved is the end of the stream, which did not fit on the disk.
	unsaved []byte
}

// readBack fills line with what the stream held from lineStart on.
func (s *stream) readBack(line []byte) error {
	saved := s.size - int64(len(s.unsaved))
	fromFile := min(max(saved-s.lineStart, 0), int64(len(line)))
	copy(line[fromFile:], s.unsaved[max(s.lineStart-saved, 0):])
	_, err := s.file.ReadAt(line[:fromFile], s.lineStart)
	return err
}

// splitLines calls each for every line that p completes, with the part of the line that is in memory and the length of
// the whole line.
func (s *stream) splitLines(p []byte, each func(start []byte, length int64)) {
	for offset := s.size - int64(len(p)); len(p) > 0; {
		part, rest, complete := bytes.Cut(p, []byte("\n"))
		s.line = append(s.line, part[:min(len(part), maxLineInMemory-len(s.line))]...)
		offset += int64(len(part))
		if complete {
			each(s.line, offset-s.lineStart)
			offset++
			s.line, s.lineStart = s.line[:0], offset
		}
		p = rest
	}
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

const tailBytes = 16 << 10

func (t *tail) add(p []byte) {
	t.text = append(t.text, p[max(0, len(p)-tailBytes):]...)
	if len(t.text) > 2*tailBytes {
		t.text = append(t.text[:0], t.text[len(t.text)-tailBytes:]...)
	}
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(p)
	return len(p), nil
}

func (t *tail) String() string { return string(t.text) }
