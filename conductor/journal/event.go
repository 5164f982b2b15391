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

// seal ends a line: a last key that holds the CRC-32 of every byte before it.
func seal(body []byte) []byte {
	return fmt.Appendf(nil, `,"crc":"%08x"}`, crc32.ChecksumIEEE(body))
}

const sealSize = len(`,"crc":"00000000"}`)

func (e Event) line() ([]byte, error) {
	object, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	body := object[:len(object)-1]
	return append(append(body, seal(body)...), '\n'), nil
}

// Read returns the events of the journal at path without changing it, also while a run is writing it.
// A journal that does not exist yet has none.
func Read(path string) ([]Event, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	events, _, err := parse(path, data)
	return events, err
}

// Newer is the refusal of a file that a later conduct wrote.
func Newer(path string, format int) error {
	return fault.Usage("%s has format %d, and this conduct reads up to %d", path, format, Format).
		Hint("open it with a newer conduct; nothing was changed")
}

// parse returns the events in data, and how many bytes they take.
func parse(path string, data []byte) (events []Event, whole int, err error) {
	for line := range bytes.Lines(data) {
		text, ended := bytes.CutSuffix(line, []byte{'\n'})
		event, flaw := decode(text, len(events)+1)
		switch {
		case event.Format > Format:
			return nil, 0, Newer(path, event.Format)
		case flaw == "":
			events, whole = append(events, event), whole+len(line)
		case ended:
			return nil, 0, fault.Usage("%s is damaged at line %d: %s", path, len(events)+1, flaw).
				Hint("nothing was changed; restore the file, or read the answers in the run's round folders")
		}
	}
	return events, whole, nil
}

func decode(line []byte, seq int) (event Event, flaw string) {
	if json.Unmarshal(line, &event) != nil {
		return event, "it is not an event"
	}
	if body := len(line) - sealSize; body < 0 || !bytes.Equal(line[body:], seal(line[:body])) {
		return event, "its checksum does not match"
	}
	if event.Seq != seq {
		return event, fmt.Sprintf("it holds event %d", event.Seq)
	}
	return event, ""
}
