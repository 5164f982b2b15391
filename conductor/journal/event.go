package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	"conduct/internal/fault"
)

// Format is the version of the run folder that this build writes, and the newest that it reads.
const Format = 1

// Event is one line of the journal. The engine gives Kind, Key and Data their meaning.
type Event struct {
	Format int             `json:"format"`
	Seq    int             `json:"seq"`
	Time   time.Time       `json:"time"`
	Kind   string          `json:"kind"`
	Key    string          `json:"key,omitempty"`
	Data   json.RawMessage `json:"data"`
}

// checksumSuffix returns the end of a line: a last JSON key that holds the CRC-32 of every byte before it.
func checksumSuffix(body []byte) []byte {
	return fmt.Appendf(nil, `,"crc":"%08x"}`, crc32.ChecksumIEEE(body))
}

const checksumSuffixSize = len(`,"crc":"00000000"}`)

func (e Event) line() ([]byte, error) {
	object, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	body := object[:len(object)-1]
	return append(append(body, checksumSuffix(body)...), '\n'), nil
}

// Read returns the events of the journal at path without changing it, even while a run is writing it.
// A journal that does not exist yet has no events.
func Read(path string) ([]Event, error) {
	data, err := readIfExists(path)
	if err != nil {
		return nil, err
	}
	events, _, err := parse(path, data)
	return events, err
}

func readIfExists(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	return data, nil
}

// Newer returns the error for a file that a newer conduct wrote.
func Newer(path string, format int) error {
	return fault.Usage("%s has format %d, and this conduct reads up to %d", path, format, Format).
		Hint("open it with a newer conduct; nothing was changed")
}

// parse returns the events in data, and the number of bytes that they take. It ignores a last line that is invalid and
// has no line feed.
func parse(path string, data []byte) (events []Event, size int, err error) {
	for line := range bytes.Lines(data) {
		text, complete := bytes.CutSuffix(line, []byte{'\n'})
		event, damage := decode(text, len(events)+1)
		switch {
		case event.Format > Format:
			return nil, 0, Newer(path, event.Format)
		case damage == "":
			events = append(events, event)
			size += len(line)
		case complete:
			return nil, 0, fault.Usage("%s is damaged at line %d: %s", path, len(events)+1, damage).
				Hint("nothing was changed; restore the file, or read the answers in the run's round folders")
		}
	}
	return events, size, nil
}

// decode reads the line of event number seq. If the line is invalid, damage says why.
func decode(line []byte, seq int) (event Event, damage string) {
	if json.Unmarshal(line, &event) != nil {
		return event, "it is not an event"
	}
	if body := len(line) - checksumSuffixSize; body < 0 || !bytes.Equal(line[body:], checksumSuffix(line[:body])) {
		return event, "its checksum does not match"
	}
	if event.Seq != seq {
		return event, fmt.Sprintf("it holds event %d", event.Seq)
	}
	return event, ""
}
