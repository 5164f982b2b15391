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

	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/markdown"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// These are the reasons for which a file is withheld.
const (
	ReasonSecret     = "secret by its name"
	ReasonLogin      = "login or state of one of your tools"
	ReasonPrivateKey = "holds a private key"
	ReasonRunFolder  = "run folder"
	ReasonRestricted = "restricted bug"
	ReasonGlob       = "withhold in conduct.toml"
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

// rules decide what no seat may see. The user's --include overrides the rules about secrets and globs. It never
// overrides those about restricted bugs, or about run folders, which may quote such a bug.
type rules struct {
	project               string
	withhold, userInclude glob.Set
	restricted            func([]byte) bool
	// folders maps a folder that is withheld whole to the reason.
	folders map[string]string
	// logins are the paths in the project that a sandbox policy hides. A project that contains the home folder has
	// some.
	logins []string
}

// addPaths withholds the paths in the project that the sandbox hides, so that the copy does not reveal them.
func (r *rules) addPaths(o CopyOptions) {
	inside := func(paths []string) (names []string) {
		project := sandbox.RealPath(r.project)
		for _, path := range paths {
			if name, ok := strings.CutPrefix(sandbox.RealPath(path), project+"/"); ok {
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

// byName returns what is withheld because of a file's path, which is the file itself or a folder above it.
func (r *rules) byName(name string) (Omitted, bool) {
	if folder, ok := r.withheldFolder(name); ok {
		return folder, true
	}
	switch login := slices.IndexFunc(r.logins, func(dir string) bool { return tree.IsBeneath(name, dir) }); {
	case r.userInclude.Match(name):
	case isSecretName(name):
		return Omitted{name, ReasonSecret}, true
	case login >= 0:
		return Omitted{name[:min(len(r.logins[login])+1, len(name))], ReasonLogin}, true
	case r.withhold.Match(name):
		return Omitted{name, ReasonGlob}, true
	}
	return Omitted{}, false
}

// byContent returns why a file is withheld because of its content, or "".
func (r *rules) byContent(name string, content []byte) string {
	switch {
	case r.restricted != nil && markdown.IsFileName(name) && r.restricted(content):
		return ReasonRestricted
	case containsPrivateKey(content) && !r.userInclude.Match(name):
		return ReasonPrivateKey
	}
	return ""
}

// restrictedOnDisk reports whether the file on disk is a restricted bug, regardless of its version in a commit or in
// the index. A file that cannot be read counts as restricted.
func (r *rules) restrictedOnDisk(name string) bool {
	if r.restricted == nil || !markdown.IsFileName(name) {
		return false
	}
	full := filepath.Join(r.project, name)
	if info, err := os.Stat(full); err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(full)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || r.restricted(content))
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
	} else if bug := path.Join(dir, "bug.md"); r.restrictedOnDisk(bug) {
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

// Screen returns why no seat may see the named file, or "". It is for text that reaches a prompt without being in the
// copy, such as a diff. versions are the contents of the file that this text would show.
func (l *Listing) Screen(name string, versions ...git.Content) string {
	if omitted, ok := l.rules.byName(name); ok {
		return omitted.Reason
	}
	if i, ok := slices.BinarySearchFunc(l.Withheld, Omitted{Path: name}, byPath); ok {
		return l.Withheld[i].Reason
	}
	if l.rules.restrictedOnDisk(name) {
		return ReasonRestricted
	}
	for _, version := range versions {
		if reason := l.rules.byContent(name, version.Data); reason != "" {
			return reason
		}
	}
	return ""
}

// ScreenEdits calls Screen for every file of a change, and returns the reasons by path. It also withholds the folder of
// a restricted bug that the change itself removes or makes unrestricted.
func (l *Listing) ScreenEdits(edits []git.Edit) map[string]string {
	reasons := map[string]string{}
	inEdits := rules{folders: map[string]string{}}
	for _, e := range edits {
		if reason := l.Screen(e.Path, e.Old, e.New); reason != "" {
			reasons[e.Path] = reason
			if reason == ReasonRestricted {
				inEdits.restrictFolderOf(e.Path)
			}
		}
	}
	inEdits.findRunFolders(slices.Values(git.Paths(edits)))
	for _, e := range edits {
		if folder, ok := inEdits.withheldFolder(e.Path); ok {
			reasons[e.Path] = folder.Reason
		}
	}
	return reasons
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
