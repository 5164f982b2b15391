package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/plain"
)

// The limits of a copy, unless CopyOptions raises them.
const (
	DefaultMaxFiles     = 500_000
	DefaultMaxBytes     = 8 << 30
	DefaultMaxFileBytes = 20 << 20
)

// CopyOptions says what goes into the copy.
type CopyOptions struct {
	Project string
	// Installed, if set, is another checkout, whose dependency folders serve the throwaway copies.
	Installed string
	// NoHistory keeps the commits of any repository that holds the project from the seats.
	NoHistory bool
	// State is the version of the project to copy.
	State State
	// Withhold and Include are the project's globs. Include adds ignored files; only UserInclude also brings
	// back a withheld one.
	Withhold, Include, UserInclude []string
	// Restricted reports whether a Markdown file is a restricted bug. It is called from many goroutines.
	Restricted func(content []byte) bool
	// These absolute paths are withheld where they lie inside the project, whatever their names: restricted bugs,
	// conduct's own folders, and secrets beside the user's well-known ones.
	RestrictedPaths, RunPaths, SecretPaths []string
	// Skip holds absolute paths to pass over without a word, such as the run's own folder.
	Skip                   []string
	MaxFiles               int
	MaxBytes, MaxFileBytes int64
}

// State names a version of the project. The zero value is its files as they are on disk.
type State struct {
	// Commit is a commit's id.
	Commit string `json:"commit,omitempty"`
	// Staged is the index, or IndexFile where git has given a hook another.
	Staged    bool   `json:"staged,omitempty"`
	IndexFile string `json:"index_file,omitempty"`
	// Edits, such as a patch's, are laid on top.
	Edits []git.Edit `json:"-"`
}

// Listing is what a copy will hold, and what it will not. Each list is in order of path.
type Listing struct {
	Project string
	Files   []File
	// Withheld must not reach a seat. A folder that is withheld whole is one entry, ending in a slash.
	Withheld []Omitted
	// LeftOut is no secret, but cannot or must not be in the copy.
	LeftOut []Omitted
	Bytes   int64
	// Instructions are not in the copy, so that no CLI loads one by itself.
	Instructions []Instruction

	options CopyOptions
	rules   *rules
	// instructionFiles are the files behind Instructions.
	instructionFiles []File
}

// Omitted is a path that is not in the copy, and why.
type Omitted struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func byPath(a, b Omitted) int { return strings.Compare(a.Path, b.Path) }

// Instruction is a file in which the project briefs coding agents.
type Instruction struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// File is a file or a link of the copy.
type File struct {
	// Path is relative to the project, with slashes.
	Path string
	Size int64
	Mode git.Mode

	sum   [sha256.Size]byte
	stamp stamp
	// origin is nil for a regular file on disk, which is nearly every file.
	origin *origin
	// omit is why reading the file showed that it cannot be copied.
	omit string
}

// origin is a file's blob, or else its content: a patched file's, or a link's target.
type origin struct {
	blob git.Entry
	data []byte
}

func (f *File) isBlob() bool { return f.origin != nil && f.origin.blob.ID != "" }

// List decides what the copy holds. It reads every file, and writes nothing in the project.
func List(ctx context.Context, options CopyOptions) (*Listing, error) {
	l, err := newListing(options)
	if err != nil {
		return nil, err
	}
	if err := l.gather(ctx); err != nil {
		return nil, err
	}
	l.withholdByName()
	if len(l.Files) > l.options.MaxFiles {
		return nil, fault.Usage("the project has %s, over the limit of %d for the copy", plain.Count(len(l.Files), "file"), l.options.MaxFiles).
			Hint("name a smaller folder with -C, ignore what is generated, or raise --max-files")
	}
	if err := l.read(ctx); err != nil {
		return nil, err
	}
	l.withholdByContent()
	l.keepLinksInside()
	if err := l.takeInstructions(ctx); err != nil {
		return nil, err
	}
	for _, list := range []*[]Omitted{&l.Withheld, &l.LeftOut} {
		slices.SortStableFunc(*list, byPath)
		*list = slices.Compact(*list)
	}
	for i := range l.Files {
		l.Bytes += l.Files[i].Size
	}
	return l, nil
}

func newListing(o CopyOptions) (*Listing, error) {
	project, err := filepath.Abs(o.Project)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(project); err != nil || !info.IsDir() {
		return nil, fault.Usage("the project %q is not a folder", o.Project).Hint("name the project with -C")
	}
	o.MaxFiles = cmp.Or(o.MaxFiles, DefaultMaxFiles)
	o.MaxBytes = cmp.Or(o.MaxBytes, DefaultMaxBytes)
	o.MaxFileBytes = cmp.Or(o.MaxFileBytes, DefaultMaxFileBytes)
	r := &rules{project: project, restricted: o.Restricted, folders: map[string]string{}}
	r.place(o)
	if r.withhold, err = glob.Compile("withhold", o.Withhold); err != nil {
		return nil, err
	}
	if r.bring, err = glob.Compile("--include", o.UserInclude); err != nil {
		return nil, err
	}
	return &Listing{Project: project, options: o, rules: r}, nil
}

func (l *Listing) drop(unwanted func(f *File) bool) {
	kept := l.Files[:0]
	for i := range l.Files {
		if !unwanted(&l.Files[i]) {
			kept = append(kept, l.Files[i])
		}
	}
	l.Files = kept
}

func compareToPath(f File, name string) int { return strings.Compare(f.Path, name) }

func (l *Listing) find(name string) (*File, bool) {
	i, ok := slices.BinarySearchFunc(l.Files, name, compareToPath)
	if !ok {
		return nil, false
	}
	return &l.Files[i], true
}

func (l *Listing) paths(yield func(string) bool) {
	for i := range l.Files {
		if !yield(l.Files[i].Path) {
			return
		}
	}
}

func (l *Listing) withholdByName() {
	l.rules.findRunFolders(l.paths)
	l.rules.inspect(".")
	for _, dir := range foldersOf(l.paths) {
		l.rules.inspect(dir)
	}
	l.drop(func(f *File) bool {
		omitted, withheld := l.rules.byName(f.Path)
		if withheld {
			l.Withheld = append(l.Withheld, omitted)
		}
		return withheld
	})
}

// foldersOf returns every folder above the named files, parents first.
func foldersOf(names iter.Seq[string]) []string {
	seen := map[string]bool{".": true}
	var dirs []string
	for name := range names {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

func (l *Listing) withholdByContent() {
	for i := range l.Files {
		if l.Files[i].omit == ReasonRestricted {
			l.rules.restrictFolderOf(l.Files[i].Path)
		}
	}
	l.drop(func(f *File) bool {
		folder, inFolder := l.rules.folderOf(f.Path)
		switch {
		case inFolder:
			l.Withheld = append(l.Withheld, folder)
		case f.omit == ReasonRestricted || f.omit == ReasonPrivateKey:
			l.Withheld = append(l.Withheld, Omitted{f.Path, f.omit})
		case f.omit != "":
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, f.omit})
		case f.Mode == "":
		case inBriefDir(f.Path):
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, ReasonReserved})
		case isCLISettings(f.Path) && !IsInstruction(f.Path):
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, ReasonCLISettings})
		default:
			return false
		}
		return true
	})
}

// takeInstructions moves instruction files out of Files. One that is a link gives its target's text, unless
// that is another instruction file or is not in the copy.
func (l *Listing) takeInstructions(ctx context.Context) error {
	for i := range l.Files {
		name := l.Files[i].Path
		if !IsInstruction(name) {
			continue
		}
		l.instructionFiles = append(l.instructionFiles, l.Files[i])
		target, _ := l.resolve(name)
		if target != name && IsInstruction(target) {
			continue
		}
		if f, ok := l.find(target); ok {
			text, err := l.content(ctx, f)
			if err != nil {
				return fmt.Errorf("reading %s: %w", name, err)
			}
			l.Instructions = append(l.Instructions, Instruction{name, plain.Text(string(text))})
		}
	}
	l.drop(func(f *File) bool { return IsInstruction(f.Path) })
	return nil
}

func (l *Listing) content(ctx context.Context, f *File) (data []byte, err error) {
	switch {
	case f.isBlob():
		err = git.Read(ctx, []git.Entry{f.origin.blob}, f.Size, func(_ int, _ int64, content []byte) error {
			data = slices.Clone(content)
			return nil
		})
		return data, err
	case f.origin != nil:
		return f.origin.data, nil
	}
	content, err := git.ReadFile(l.Project, f.Path)
	return content.Data, err
}
