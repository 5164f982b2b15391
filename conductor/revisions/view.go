package revisions

import (
	"context"
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"

	"conduct/conductor/privacy"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

// view is a history under the rules of one request. It decides which files and versions a seat may see.
type view struct {
	*index
	copyDir string
	// inCopy has the files and folders of the copy, as paths of the index.
	inCopy map[string]bool
	// inside screens the project's files. outside screens the rest of its repository, and is nil if there is no rest.
	inside, outside *snapshot.Listing
	// withheldSums are the hashes of the withheld files on disk, which git may never have had under their present names.
	withheldSums map[[sha256.Size]byte]bool
	// pathReasons and familyReasons cache why something is withheld.
	pathReasons   map[string]string
	familyReasons map[*family]string
}

func (r Reader) view(ctx context.Context) (*view, error) {
	if r.options.NoHistory {
		return nil, seatError{errNoHistory}
	}
	x, err := r.history.load(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{
		index: x, copyDir: r.copy.Dir, inCopy: map[string]bool{}, withheldSums: withheldSums(r.options.Project, r.copy.Withheld()),
		pathReasons: map[string]string{}, familyReasons: map[*family]string{},
	}
	for _, name := range r.copy.Paths() {
		for ; name != "." && !v.inCopy[x.prefix+name]; name = path.Dir(name) {
			v.inCopy[x.prefix+name] = true
		}
	}
	names := lists.Filter(slices.Collect(maps.Keys(x.families)), git.IsSafePath)
	v.inside, err = snapshot.ForOldVersions(ctx, r.options, v.inProject(names), r.copy.Withheld(), v.inProject(x.restricted))
	if err != nil || x.prefix == "" {
		return v, err
	}
	rules, err := privacy.Ask(privacy.Question{Project: x.repo.Dir})
	if err != nil {
		return nil, err
	}
	options := r.options
	options.Project, options.Withhold, options.UserInclude = x.repo.Dir, nil, nil
	v.outside, err = snapshot.ForOldVersions(ctx, rules.Apply(options), names, nil, x.restricted)
	return v, err
}

func withheldSums(project string, withheld []snapshot.Omitted) map[[sha256.Size]byte]bool {
	sums := map[[sha256.Size]byte]bool{}
	for _, omitted := range withheld {
		if info, err := git.Lstat(project, omitted.Path); err != nil || !info.Mode().IsRegular() || info.Size() > maxVersion {
			continue
		}
		if content, err := git.ReadFile(project, omitted.Path); err == nil && len(content.Data) > 0 {
			sums[sha256.Sum256(content.Data)] = true
		}
	}
	return sums
}

// inProject returns those of paths that are in the project, relative to it.
func (v *view) inProject(paths []string) (names []string) {
	for _, full := range paths {
		if name, ok := strings.CutPrefix(full, v.prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// locate returns the index's path for a file or folder of the copy that a seat has named. For the root it returns "".
func (v *view) locate(name string) (string, error) {
	name = path.Clean(name)
	if rest, inCopy := strings.CutPrefix(name+"/", v.copyDir+"/"); inCopy {
		name = path.Clean(rest)
	}
	switch {
	case name == ".":
		return "", nil
	case !v.inCopy[v.prefix+name] || v.pathReason(v.prefix+name) != "":
		return "", seatError{errNoPath}
	}
	return v.prefix + name, nil
}

func (v *view) screen(full string, versions ...git.Content) string {
	name, inside := strings.CutPrefix(full, v.prefix)
	switch {
	case !git.IsSafePath(full):
		return snapshot.ReasonUnreadable
	case inside:
		return v.inside.Screen(name, versions...)
	}
	return v.outside.Screen(full, versions...)
}

func (v *view) pathReason(full string) string {
	reason, known := v.pathReasons[full]
	if !known {
		reason = v.screen(full)
		v.pathReasons[full] = reason
	}
	return reason
}

// familyReason returns why the whole history of a file is withheld, or "". A withheld file passes its reason on to its
// relatives, because its text stays in them for any number of commits before or after a rename.
func (v *view) familyReason(f *family) string {
	reason, known := v.familyReasons[f]
	if !known {
		for _, name := range v.relatives(f) {
			reason = stricter(reason, v.pathReason(name))
		}
		v.familyReasons[f] = reason
	}
	return reason
}

func stricter(a, b string) string {
	if a == "" || snapshot.HidesCommit(b) {
		return b
	}
	return a
}

// mayShow reports whether a path of the index is a name of a file of the copy, and one whose history is not withheld.
func (v *view) mayShow(full string) bool {
	f := v.families[full]
	return f != nil && strings.HasPrefix(full, v.prefix) &&
		slices.ContainsFunc(f.paths, func(name string) bool { return v.inCopy[name] }) && v.familyReason(f) == ""
}

// read calls each with every version's content, and with the reason if that content is withheld under any name of its file.
// The content is valid during the call.
func (v *view) read(ctx context.Context, versions []git.Entry, each func(e git.Entry, content git.Content, reason string)) error {
	var blobs []git.Entry
	for _, e := range versions {
		if e.Mode == git.Submodule {
			each(e, git.Content{Mode: git.Regular, Data: []byte("Subproject commit " + e.ID + "\n")}, "")
		} else {
			blobs = append(blobs, e)
		}
	}
	return git.Read(ctx, blobs, maxVersion, func(i int, size int64, data []byte) error {
		content := git.Content{Mode: blobs[i].Mode, Data: data, TooLarge: size > maxVersion}
		var reason string
		if v.withheldSums[sha256.Sum256(data)] {
			reason = snapshot.ReasonSecret
		}
		for _, name := range v.families[blobs[i].Path].paths {
			reason = stricter(reason, v.screen(name, content))
		}
		each(blobs[i], content, reason)
		return nil
	})
}
