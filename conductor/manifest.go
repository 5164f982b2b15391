package conductor

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/internal/fault"
	"conduct/sandbox"
)

// Manifest is run.json: everything that was fixed before the first call. It is written once; what changes
// later, such as a seat or a cap, is an event in the journal.
type Manifest struct {
	Format   int       `json:"format"`
	ID       string    `json:"run"`
	Protocol string    `json:"protocol"`
	Created  time.Time `json:"created"`
	Project  string    `json:"project"`

	Brief *brief.Brief `json:"brief"`
	// Input is the protocol's own part.
	Input   json.RawMessage `json:"input"`
	Options Options         `json:"options"`
	Seats   []Seat          `json:"seats"`
	Bill    Bill            `json:"bill"`
	// Notes are what the plan warned of. The report repeats them.
	Notes []string `json:"notes"`

	LocalOnly bool          `json:"local_only"`
	Level     sandbox.Level `json:"confinement"`
	// Scripted is whether a seat plays a script, in which case no output may pass for a model's.
	Scripted bool `json:"scripted"`
	// Reversa is whether the folder lies in a Reversa registry, and so uses its file names.
	Reversa bool `json:"reversa"`

	Copy CopyRecord `json:"copy"`
}

// Options are the flags of every protocol that last as long as the run.
type Options struct {
	// Config is a file of more harness definitions.
	Config  string        `json:"config"`
	Timeout time.Duration `json:"timeout_ns"`
	Jobs    int           `json:"jobs"`
	Caps    Caps          `json:"caps"`
	Reask   bool          `json:"reask"`
	// Confine is the level as the user gave it: "auto" or a level's name.
	Confine string       `json:"confine"`
	Include []string     `json:"include"`
	UseKeys bool         `json:"use_keys"`
	Lang    string       `json:"lang"`
	Limits  Limits       `json:"limits"`
	Checks  CheckOptions `json:"checks"`
	// Hide holds more paths that no seat and no command may read.
	Hide []string `json:"hide,omitempty"`
}

// Limits bound the copy and each call, in files and bytes.
type Limits struct {
	Files  int   `json:"files"`
	Copy   int64 `json:"copy"`
	File   int64 `json:"file"`
	Output int64 `json:"output"`
	Answer int64 `json:"answer"`
}

// CopyRecord is what the copy held, and what it takes to make it again.
type CopyRecord struct {
	Hash     string   `json:"hash"`
	Files    int      `json:"files"`
	Withheld []string `json:"withheld"`
	// Withhold and Include are the project's globs.
	Withhold []string `json:"withhold"`
	Include  []string `json:"include"`
	// History and Instructions stand in for what the copy leaves out, in every prompt.
	History      string        `json:"history"`
	Instructions []Instruction `json:"instructions"`
}

// Instruction is one of the project's instruction files. Only its folder is kept, since its name is a vendor's.
type Instruction struct {
	Folder string `json:"folder"`
	Text   string `json:"text"`
}

func readManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, fault.Usage("%s is not a run folder: it has no %s", dir, manifestFile).Hint(`"conduct runs" lists the runs`)
	}
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	if m.Format > journal.Format {
		return Manifest{}, journal.Newer(path, m.Format)
	}
	if err != nil || m.Format < 1 || m.Brief == nil || !validID(m.ID) {
		return Manifest{}, fault.Usage("%s is damaged", path).Hint("nothing was changed; restore the file")
	}
	return m, nil
}
