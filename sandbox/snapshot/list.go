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
	"conduct/internal/plain"
	"conduct/internal/textfile"
)

// These are the default limits of a copy. CopyOptions can change them.
const (
	DefaultMaxFiles     = 500_000
	DefaultMaxBytes     = 8 << 30
	DefaultMaxFileBytes = 20 << 20
)

// CopyOptions says what goes into the copy.
type CopyOptions struct {
	Project string
	// Installed, if set, is another checkout, from which the throwaway copies take their dependency folders.
	Installed string
	// NoHistory hides from the seats the commits of any repository that contains the project.
	NoHistory bool
	// State is the version of the project to copy.
	State State
	// Withhold and Include are the project's globs. Include adds files that git ignores. UserInclude does the same, and
	// is the only one that can also add a withheld file.
	Withhold, Include, UserInclude []string
	// Restricted reports whether a Markdown file is a restricted bug. It is called from many goroutines.
	Restricted func(name string, content []byte) bool
	// FolderRule, if set, says what the settings in a folder below the root withhold. It is called from many goroutines.
	FolderRule func(dir string) FolderRule
	// These absolute paths are withheld if they are inside the project, whatever their names. They are restricted bugs,
	// conduct's own folders, and secrets in addition to the user's well-known ones.
	RestrictedPaths, RunPaths, SecretPaths []string
	// Skip lists absolute paths that are left out without being reported, such as the run's own folder.
	Skip                   []string
	MaxFiles               int
	MaxBytes, MaxFileBytes int64
}

// State names a version of the project. The zero value is its files as they are on disk.
type State struct {
	// Commit is a commit's id.
	Commit string `json:"commit,omitempty"`
	// Staged selects the index. IndexFile is set if git has given a hook a different index.
	Staged    bool   `json:"staged,omitempty"`
	IndexFile string `json:"index_file,omitempty"`
	// Edits, such as those of a patch, are applied on top.
	Edits []git.Edit `json:"-"`
}

// Listing says what a copy will contain, and what it will not. Each list is sorted by path.
type Listing struct {
	Project string
	Files   []File
	// Withheld must not reach a seat. A folder that is withheld whole is one entry, ending in a slash.
	Withheld []Omitted
	// LeftOut lists files that are not secret, but cannot or must not be in the copy.
	LeftOut []Omitted
	Bytes   int64
	// Instructions are not in the copy, so that no CLI loads one by itself.
	Instructions []Instruction
	// UnusedIncludes are the globs of UserInclude that match no file.
	UnusedIncludes []string

	options CopyOptions
	rules   *rules
	// instructionFiles are the files that Instructions were read from.
	instructionFiles []File
	// settingsFiles are the CLI settings that were left out.
	settingsFiles []File
}

// Omitted is a path that is not in the copy, and why.
type Omitted struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func byPath(a, b Omitted) int { return strings.Compare(a.Path, b.Path) }

// Instruction is a file with the project's instructions for coding agents, such as AGENTS.md.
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
	// omitReason is set if reading the file showed that it must not be copied.
	omitReason string
}

// origin is where a file's content comes from: a git blob, or data. data is a patched file's content or a link's
// target.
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
	if err := l.findCandidates(ctx); err != nil {
		return nil, err
	}
	if err := l.rules.findEncrypted(ctx, slices.Collect(l.paths)); err != nil {
		return nil, err
	}
	l.withholdByName()
	l.withholdLinkTargets()
	if len(l.Files) > l.options.MaxFiles {
		count := plain.Count(len(l.Files), "file")
		return nil, fault.Usage("the project has %s, over the limit of %d for the copy", count, l.options.MaxFiles).
			Hint("name a smaller folder with -C, ignore what is generated, or raise --max-files")
	}
	if err := l.read(ctx); err != nil {
		return nil, err
	}
	l.withholdByContent()
	l.keepLinksInside()
	if err := l.extractInstructions(ctx); err != nil {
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
	r, err := newRules(o)
	if err != nil {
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
	l.rules.inspectFolders(l.paths)
	l.drop(func(f *File) bool {
		omitted, withheld := l.rules.byName(f.Path)
		if withheld {
			l.Withheld = append(l.Withheld, omitted)
		}
		return withheld
	})
}

// parentFolders returns every folder above the named files, parents first.
func parentFolders(names iter.Seq[string]) []string {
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
		if l.Files[i].omitReason == ReasonRestricted {
			l.rules.restrictFolderOf(l.Files[i].Path)
		}
	}
	l.drop(func(f *File) bool {
		folder, inFolder := l.rules.withheldFolder(f.Path)
		switch {
		case inFolder:
			l.Withheld = append(l.Withheld, folder)
		case f.omitReason == ReasonRestricted || f.omitReason == ReasonPrivateKey || f.omitReason == ReasonSecret:
			l.Withheld = append(l.Withheld, Omitted{f.Path, f.omitReason})
		case f.omitReason != "":
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, f.omitReason})
		case f.Mode == "":
		case inBriefDir(f.Path):
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, ReasonReserved})
		case isCLISettings(f.Path) && !IsInstruction(f.Path):
			l.LeftOut = append(l.LeftOut, Omitted{f.Path, ReasonCLISettings})
			l.settingsFiles = append(l.settingsFiles, *f)
		default:
			return false
		}
		return true
	})
}

// extractInstructions moves the instruction files out of Files.
func (l *Listing) extractInstructions(ctx context.Context) error {
	for i := range l.Files {
		name := l.Files[i].Path
		if !IsInstruction(name) {
			continue
		}
		l.instructionFiles = append(l.instructionFiles, l.Files[i])
		if err := l.AddInstruction(ctx, name); err != nil {
			return err
		}
	}
	l.drop(func(f *File) bool { return IsInstruction(f.Path) })
	return nil
}

// AddInstruction adds the text of one of Files to Instructions. For a link it takes the text of the target, unless the
// target is another instruction file or is not in the copy.
func (l *Listing) AddInstruction(ctx context.Context, name string) error {
	target, _ := l.resolve(name)
	f, ok := l.find(target)
	if !ok || target != name && IsInstruction(target) {
		return nil
	}
	text, err := l.content(ctx, f)
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if decoded, err := textfile.Decode(name, text); err == nil {
		text = []byte(decoded)
	}
	l.rules.quote(name)
	l.rules.quote(target)
	l.Instructions = append(l.Instructions, Instruction{name, plain.Text(string(text))})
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

// Before returns the listing as it was before edits, so that the old Instructions and [Listing.FS] can be read. Do not
// copy the result. The caller must have screened edits.
func (l *Listing) Before(ctx context.Context, edits []git.Edit) (*Listing, error) {
	before := &Listing{Project: l.Project, options: l.options, rules: l.rules}
	for _, e := range edits {
		old := File{Path: e.Path, Mode: e.Old.Mode, Size: int64(len(e.Old.Data)), origin: &origin{data: e.Old.Data}}
		before.Files = append(before.Files, old)
	}
	before.Files = slices.Concat(before.Files, l.Files, l.instructionFiles)
	before.sortFiles()
	before.drop(func(f *File) bool { return f.Mode == "" })
	return before, before.extractInstructions(ctx)
}

// sortFiles sorts Files by path. Of two files with the same path, the first is kept.
func (l *Listing) sortFiles() {
	slices.SortStableFunc(l.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	l.Files = slices.CompactFunc(l.Files, func(a, b File) bool { return a.Path == b.Path })
}

// Candidates returns the sorted paths of the project's files on disk, including those that are not in the copy.
func (l *Listing) Candidates(ctx context.Context) ([]string, error) {
	names, err := projectFiles(ctx, l.Project)
	names = slices.AppendSeq(names, l.paths)
	slices.Sort(names)
	return slices.Compact(names), err
}

// Withhold takes one more file out of the listing.
func (l *Listing) Withhold(name, reason string) {
	if f, ok := l.find(name); ok {
		l.Bytes -= f.Size
		l.drop(func(f *File) bool { return f.Path == name })
		l.Withheld = append(l.Withheld, Omitted{name, reason})
		slices.SortFunc(l.Withheld, byPath)
	}
}
