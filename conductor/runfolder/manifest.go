package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// Manifest is run.json: everything that was fixed before the first call. It is written once and never changes.
// A later change, such as another seat or cap, is an event in the journal.
type Manifest struct {
	Format   int       `json:"format"`
	ID       string    `json:"run"`
	Protocol string    `json:"protocol"`
	Created  time.Time `json:"created"`
	Project  string    `json:"project"`
	// ProjectBytes is set if Project is not UTF-8, which a JSON string cannot hold.
	ProjectBytes []byte `json:"project_bytes,omitempty"`
	// StartedIn is the folder in which the run was started, relative to the project. The first release did not store it.
	StartedIn string `json:"started_in,omitempty"`
	// Standalone is true if conduct made the project itself, so that the settings above it do not count.
	Standalone bool `json:"standalone,omitempty"`

	Brief *brief.Brief `json:"brief"`
	// Input is the protocol's own input.
	Input   json.RawMessage `json:"input"`
	Options Options         `json:"options"`
	// Seats are the seats as planned. [Record.CurrentSeats] includes the user's later changes.
	Seats []Seat `json:"seats"`
	Bill  Bill   `json:"bill"`
	// Fallbacks may take over a seat after a quota or auth failure. They have no name or role.
	Fallbacks []Seat `json:"fallbacks,omitempty"`
	// Notes are the plan's warnings. The report repeats them.
	Notes []string `json:"notes"`
	// PlanChecks are the times of the commands that ran before consent, and so are not in the journal.
	PlanChecks []Span `json:"plan_checks,omitempty"`

	LocalOnly bool          `json:"local_only"`
	Level     sandbox.Level `json:"confinement"`
	// Scripted is true if any seat plays a script. All output must then say that no model was run.
	Scripted bool `json:"scripted"`
	// Reversa is true if the folder is inside a Reversa registry, and so uses Reversa's file names.
	Reversa bool `json:"reversa"`

	Copy CopyRecord `json:"copy"`
	// Tools is unset in a run of the first release, whose seats had none.
	Tools Tools `json:"tools,omitzero"`

	// About is set if this run is a question. It is the id of the run that the question is about.
	About string `json:"about,omitempty"`

	// Terms is a digest of what the seats are given. Runs with equal terms can share answers. Only some protocols set it.
	Terms string `json:"terms,omitempty"`
	// ReusableDigest is the digest of the run's [ReusableFile], if it has one.
	ReusableDigest string `json:"reusable_digest,omitempty"`
	// Tags are the names under which [Tagged] finds the run, once it is done.
	Tags []string `json:"tags,omitempty"`
}

// Options are the flags, common to all protocols, that the run was started with.
type Options struct {
	// Config, Timeout and Jobs are only defaults for each process. See [Options.Process].
	Config  string        `json:"config"`
	Timeout time.Duration `json:"timeout_ns"`
	Jobs    int           `json:"jobs"`
	// Caps are the first caps. [Record.Caps] includes the user's later changes.
	Caps  Caps `json:"caps"`
	Reask bool `json:"reask"`
	// Confine is the level as the user gave it: "auto" or a level's name.
	Confine string       `json:"confine"`
	Include []string     `json:"include"`
	UseKeys bool         `json:"use_keys"`
	Lang    string       `json:"lang"`
	Limits  Limits       `json:"limits"`
	Checks  CheckOptions `json:"checks"`
	// Effort is the level from --effort, which wins over a harness's own. DefaultEffort and DefaultTimeout are from config.toml.
	Effort         harness.Effort `json:"effort,omitempty"`
	DefaultEffort  harness.Effort `json:"default_effort,omitempty"`
	DefaultTimeout time.Duration  `json:"default_timeout_ns,omitempty"`
	// Hide lists more paths that no seat and no command may read.
	Hide []string `json:"hide,omitempty"`
	// Wait is, like Timeout, only a default for each process.
	Wait time.Duration `json:"wait_ns,omitempty"`
	// Post asks for the verdict to be posted, by whichever process finishes the run.
	Post bool `json:"post,omitempty"`
}

// Limits are the maximum sizes of the copy (Files, Copy and File) and of one call (Output and Answer), in files and bytes.
type Limits struct {
	Files  int   `json:"files"`
	Copy   int64 `json:"copy"`
	File   int64 `json:"file"`
	Output int64 `json:"output"`
	Answer int64 `json:"answer"`
}

// CheckOptions say how the project's commands are run.
type CheckOptions struct {
	// Env names variables of conduct's own environment. Their values are never stored.
	Env     []string      `json:"env"`
	Timeout time.Duration `json:"timeout_ns"`
	// NotOwnCode closes the home folder and the user's build caches to every command, and NoNetwork closes the network.
	NotOwnCode bool `json:"not_own_code,omitempty"`
	NoNetwork  bool `json:"no_network,omitempty"`
}

// ProcessOptions apply to one conduct process. Each resume may set others, and they are not stored.
// A zero field means the built-in default.
type ProcessOptions struct {
	// Config is a file with more harness definitions.
	Config string
	// Timeout is the time limit of one call, and Jobs is the maximum number of calls at once.
	Timeout time.Duration
	Jobs    int
	// MaxOutput limits what one call may print, and MaxAnswer limits its answer.
	MaxOutput, MaxAnswer int64
	// Wait is how long the process may wait for vendors' quotas and servers, in all.
	Wait time.Duration
}

// Process returns the options of the process that started the run. Later processes use them as their defaults.
func (o Options) Process() ProcessOptions {
	return ProcessOptions{
		Config: o.Config, Timeout: o.Timeout, Jobs: o.Jobs, MaxOutput: o.Limits.Output, MaxAnswer: o.Limits.Answer, Wait: o.Wait,
	}
}

// SetProcess stores the options of the process that starts the run.
func (o *Options) SetProcess(p ProcessOptions) {
	o.Config = p.Config
	o.Timeout = p.Timeout
	o.Jobs = p.Jobs
	o.Limits.Output = p.MaxOutput
	o.Limits.Answer = p.MaxAnswer
	o.Wait = p.Wait
}

// CopyRecord describes the copy of the project, and holds what is needed to make it again.
type CopyRecord struct {
	Hash     string   `json:"hash"`
	Files    int      `json:"files"`
	Withheld []string `json:"withheld"`
	// Commit is the commit that the copy is based on. It is "" outside git, and in a run of the first release.
	Commit string `json:"commit,omitempty"`
	// Withhold and Include are the globs from the project's settings.
	Withhold []string `json:"withhold"`
	Include  []string `json:"include"`
	// LocalFolders are withheld whole, because of their own conduct.toml.
	LocalFolders []string `json:"local_folders,omitempty"`
	// Quoted lists the project's files whose text may be frozen in the run's input, as a diff or an attachment for example.
	Quoted []string `json:"quoted,omitempty"`
	// History and Instructions go into every prompt, because the copy has no .git and no instruction files.
	History      string        `json:"history"`
	Instructions []Instruction `json:"instructions"`
}

// Instruction is one of the project's instruction files. Its name is not kept, because that would name a vendor.
type Instruction struct {
	Folder string `json:"folder"`
	Text   string `json:"text"`
}

func readManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, fault.Usage("%s is not a run folder: it has no %s", dir, ManifestFile).Hint(`"conduct runs" lists the runs`)
	}
	if err != nil {
		return Manifest{}, fmt.Errorf("reading the run: %w", err)
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	if m.Format > journal.Format {
		return Manifest{}, journal.Newer(path, m.Format)
	}
	if err != nil || m.Format < 1 || m.Brief == nil || !IsPlainName(m.ID) {
		return Manifest{}, fault.Usage("%s is damaged", path).Hint("nothing was changed; restore the file")
	}
	m.restoreProjectPath()
	return m, nil
}

func (m *Manifest) isOfFirstRelease() bool { return m.StartedIn == "" }

// SetProject sets the project's path in a way that survives JSON.
func (m *Manifest) SetProject(path string) {
	m.Project = path
	m.ProjectBytes = bytesUnlessUTF8(path)
}

// In returns the manifest for another place of its project. The input files count in both places, so that a bug which is
// marked restricted in either stops the run.
func (m *Manifest) In(project string) Manifest {
	moved := *m
	moved.Project = project
	moved.Brief = new(*m.Brief)
	for _, paths := range []*[]string{&moved.Brief.Sources, &moved.Brief.OtherInputs} {
		for _, path := range *paths {
			if name, inside := strings.CutPrefix(path, m.Project+"/"); inside {
				*paths = lists.AppendNew(slices.Clip(*paths), filepath.Join(project, name))
			}
		}
	}
	return moved
}

// restoreProjectPath undoes what JSON has done to a project's path that is not UTF-8.
func (m *Manifest) restoreProjectPath() {
	if m.ProjectBytes == nil {
		return
	}
	for _, paths := range [][]string{m.Brief.Sources, m.Brief.OtherInputs, m.Options.Hide} {
		for i, path := range paths {
			paths[i] = strings.Replace(path, m.Project, string(m.ProjectBytes), 1)
		}
	}
	m.Project = string(m.ProjectBytes)
}
