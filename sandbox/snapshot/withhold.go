package snapshot

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"conduct/internal/glob"
	"conduct/internal/markdown"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// These are the reasons for which a file is withheld.
const (
	ReasonSecret      = "secret by its name"
	ReasonLogin       = "login or state of one of your tools"
	ReasonPrivateKey  = "holds a private key"
	ReasonRunFolder   = "run folder"
	ReasonRestricted  = "restricted bug"
	ReasonGlob        = "withhold in conduct.toml"
	ReasonLocalOnly   = "local_only in its conduct.toml"
	ReasonBadSettings = "its conduct.toml cannot be read"
	ReasonEncrypted   = "encrypted in git"
)

// These are the reasons for which a file is left out.
const (
	ReasonTooLarge    = "too large"
	ReasonLink        = "link that leaves the project"
	ReasonCLISettings = "settings of an agent CLI"
	ReasonReserved    = "name that conduct uses"
	ReasonUnreadable  = "cannot be read"
	ReasonSubmodule   = "submodule that is not checked out"
)

// FolderRule is what the settings in one folder of the project withhold.
type FolderRule struct {
	// Reason is set if the whole folder is withheld.
	Reason string
	// Withhold has globs that start at the project's root.
	Withhold glob.Set
}

// rules decide what no seat may see. The user's --include overrides the rules about secrets and globs. It never
// overrides those about local-only folders, restricted bugs, or run folders, which may quote such a bug.
type rules struct {
	project               string
	withhold, userInclude glob.Set
	restricted            func(name string, content []byte) bool
	folderRule            func(dir string) FolderRule
	// maxScreened is the size of the largest file that is read to look for a marking.
	maxScreened int64
	// folders maps a folder or a file that is withheld whole to the reason.
	folders map[string]string
	// logins are the paths in the project that a sandbox policy hides. A project that contains the home folder has
	// some.
	logins    []string
	encrypted map[string]bool

	// mu guards quoted.
	mu     sync.Mutex
	quoted map[string]bool
}

func newRules(o CopyOptions) (*rules, error) {
	project, err := filepath.Abs(o.Project)
	if err != nil {
		return nil, err
	}
	r := &rules{
		project: project, restricted: o.Restricted, folderRule: o.FolderRule, maxScreened: max(o.MaxFileBytes, DefaultMaxFileBytes),
		folders: map[string]string{}, encrypted: map[string]bool{}, quoted: map[string]bool{},
	}
	if r.folderRule == nil {
		r.folderRule = func(string) FolderRule { return FolderRule{} }
	}
	r.addPaths(o)
	if r.withhold, err = glob.Compile("withhold", o.Withhold); err != nil {
		return nil, err
	}
	r.userInclude, err = glob.Compile("--include", o.UserInclude)
	return r, err
}

// addPaths withholds the paths in the project that the sandbox hides, so that the copy does not reveal them.
func (r *rules) addPaths(o CopyOptions) {
	inside := func(paths []string) (names []string) {
		project := sandbox.RealPath(r.project)
		for _, path := range tree.RealPaths(paths) {
			if name, ok := strings.CutPrefix(path, project+"/"); ok {
				names = append(names, name)
			}
		}
		return names
	}
	for _, name := range inside(o.RestrictedPaths) {
		r.folders[name] = ReasonRestricted
	}
	for _, name := range inside(o.RunPaths) {
		r.folders[name] = ReasonRunFolder
	}
	r.logins = inside(append(sandbox.WellKnownSecrets(os.Getenv("HOME")), o.SecretPaths...))
}

// withheldFolder returns the outermost withheld folder that holds name.
func (r *rules) withheldFolder(name string) (Omitted, bool) {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '/' {
			continue
		}
		dir := name[:end]
		reason := r.folders[dir]
		switch base := path.Base(dir); {
		case strings.EqualFold(base, "_reversa_bugs"):
			reason = ReasonRestricted
		case base == "runs" && path.Base(path.Dir(dir)) == ".conduct":
			reason = ReasonRunFolder
		}
		if reason != "" {
			return Omitted{name[:min(end+1, len(name))], reason}, true
		}
	}
	return Omitted{}, false
}

// byName returns what is withheld because of a file's path, which is the file itself or a folder above it. A backup of a
// withheld file is withheld too.
func (r *rules) byName(name string) (Omitted, bool) {
	if folder, ok := r.withheldFolder(name); ok {
		return folder, true
	}
	closed, withhold := r.settingsAbove(name)
	if closed.Reason != "" {
		return closed, true
	}
	originals := Originals(name)
	isSecret := func(name string) bool { return isSecretName(name) && ordinaryTest(name) == nil }
	switch login := slices.IndexFunc(r.logins, func(dir string) bool { return tree.IsBeneath(name, dir) }); {
	case slices.ContainsFunc(originals, func(original string) bool { return r.folders[original] == ReasonRestricted }):
		return Omitted{name, ReasonRestricted}, true
	case r.userInclude.Match(name):
	case slices.ContainsFunc(originals, isSecret):
		return Omitted{name, ReasonSecret}, true
	case login >= 0:
		return Omitted{name[:min(len(r.logins[login])+1, len(name))], ReasonLogin}, true
	case slices.ContainsFunc(originals, func(original string) bool { return r.encrypted[original] }):
		return Omitted{name, ReasonEncrypted}, true
	case slices.ContainsFunc(originals, r.withhold.MatchAnyCase), slices.ContainsFunc(originals, withhold.MatchAnyCase):
		return Omitted{name, ReasonGlob}, true
	}
	return Omitted{}, false
}

// settingsAbove returns the outermost folder above name that its settings withhold whole, and the globs of all those folders.
func (r *rules) settingsAbove(name string) (closed Omitted, withhold glob.Set) {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		rule := r.folderRule(dir)
		withhold = append(withhold, rule.Withhold...)
		if rule.Reason != "" {
			closed = Omitted{dir + "/", rule.Reason}
		}
	}
	return closed, withhold
}

// byContent returns why a file is withheld because of its content, or "".
func (r *rules) byContent(name string, content []byte) string {
	holdsSecrets := func(name string) bool {
		isOrdinary := ordinaryTest(name)
		return isSecretName(name) && isOrdinary != nil && !isOrdinary(content)
	}
	switch {
	case r.restricted != nil && markdown.IsFileName(name) && r.restricted(name, content):
		return ReasonRestricted
	case r.userInclude.Match(name):
	case containsPrivateKey(content):
		return ReasonPrivateKey
	case content != nil && slices.ContainsFunc(Originals(name), holdsSecrets):
		return ReasonSecret
	}
	return ""
}

// onDisk returns ReasonRestricted if the file on disk is a restricted bug or a backup of one, regardless of its version in a
// commit or in the index. A file that cannot be read counts as restricted. One that is too large to check is ReasonTooLarge.
func (r *rules) onDisk(name string) string {
	if r.isBackupOfRestricted(name) {
		return ReasonRestricted
	}
	return r.markingOnDisk(name)
}

func (r *rules) restrictedOnDisk(name string) bool { return r.onDisk(name) == ReasonRestricted }

func (r *rules) isBackupOfRestricted(name string) bool {
	return markdown.IsFileName(name) &&
		slices.ContainsFunc(Originals(name)[1:], func(original string) bool { return r.markingOnDisk(original) == ReasonRestricted })
}

func (r *rules) markingOnDisk(name string) string {
	if r.restricted == nil || !markdown.IsFileName(name) {
		return ""
	}
	full := filepath.Join(r.project, name)
	info, err := os.Stat(full)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if info.Size() > r.maxScreened {
		return ReasonTooLarge
	}
	content, err := os.ReadFile(full)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || r.restricted(name, content)) {
		return ReasonRestricted
	}
	return ""
}

// inspectFolders looks at every folder above the named files.
func (r *rules) inspectFolders(names iter.Seq[string]) {
	r.findRunFolders(names)
	r.inspectFolder(".")
	for _, dir := range parentFolders(names) {
		r.inspectFolder(dir)
		// A throwaway copy gets only these globs, and must not bring in what they cover with a dependency folder.
		r.withhold = append(r.withhold, r.folderRule(dir).Withhold...)
	}
}

// inspectFolder withholds a folder if the disk shows that it belongs to a run or to a restricted bug. The list of files
// is not enough for this, because git may ignore the files that show it.
func (r *rules) inspectFolder(dir string) {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(r.project, dir, name))
		return err == nil
	}
	if dir != "." && exists("run.json") && exists("journal.jsonl") {
		r.folders[dir] = ReasonRunFolder
	} else if bug := path.Join(dir, "bug.md"); r.markingOnDisk(bug) != "" {
		r.restrictFolderOf(bug)
	}
}

// restrictFolderOf withholds the folder of a restricted bug.md. If bug.md is at the project's root, it withholds the
// evidence and debate folders instead.
func (r *rules) restrictFolderOf(name string) {
	if !strings.EqualFold(path.Base(name), "bug.md") {
		return
	}
	if dir := path.Dir(name); dir != "." {
		r.folders[dir] = ReasonRestricted
	} else {
		r.folders["evidence"], r.folders["debate"] = ReasonRestricted, ReasonRestricted
	}
}

// findRunFolders withholds each folder in which names has run.json beside journal.jsonl.
func (r *rules) findRunFolders(names iter.Seq[string]) {
	first := map[string]string{}
	for name := range names {
		if dir, base := path.Split(name); dir != "" && (base == "run.json" || base == "journal.jsonl") {
			if other, ok := first[dir]; ok && other != base {
				r.folders[path.Clean(dir)] = ReasonRunFolder
			}
			first[dir] = base
		}
	}
}
