package snapshot

import (
	"crypto/sha256"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// withholdLinkTargets withholds what a withheld link leads to, such as the file behind .env, because that has the content.
func (l *Listing) withholdLinkTargets() {
	for _, link := range l.Withheld {
		if link.Reason != ReasonSecret && link.Reason != ReasonGlob {
			continue
		}
		target, inside := relativeToProject(l.Project, sandbox.RealPath(filepath.Join(l.Project, link.Path)))
		if !inside || target == link.Path || slices.Contains(exampleExtensions, path.Ext(target)) {
			continue
		}
		l.drop(func(f *File) bool {
			withheld := tree.IsBeneath(f.Path, target) && !l.rules.userInclude.Match(f.Path)
			if withheld {
				l.Withheld = append(l.Withheld, Omitted{f.Path, link.Reason})
			}
			return withheld
		})
	}
}

// keepLinksInside makes an absolute link into the project a relative one, and leaves out links that leave it.
func (l *Listing) keepLinksInside() {
	for i := range l.Files {
		if f := &l.Files[i]; f.Mode == git.Symlink {
			if name, ok := relativeToProject(l.Project, string(f.origin.data)); ok {
				target, _ := filepath.Rel(path.Dir(f.Path), name)
				f.origin.data = []byte(target)
			}
			f.Size = int64(len(f.origin.data))
			f.sum = sha256.Sum256(f.origin.data)
		}
	}
	for i := range l.Files {
		if f := &l.Files[i]; f.Mode == git.Symlink {
			if _, inside := l.resolve(f.Path); !inside || f.Size == 0 {
				f.omitReason = ReasonLink
				l.LeftOut = append(l.LeftOut, Omitted{f.Path, ReasonLink})
			}
		}
	}
	l.drop(func(f *File) bool { return f.omitReason != "" })
}

// resolve follows the copy's links as the kernel would. The text of one link is not enough: "a/.." leaves the
// project when a is a link to ".".
func (l *Listing) resolve(name string) (resolved string, inside bool) {
	const maxLinks = 40
	resolved = "."
	rest := strings.Split(name, "/")
	links := 0
	for len(rest) > 0 {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if next == ".." {
			return "", false
		}
		f, ok := l.find(next)
		if !ok || f.Mode != git.Symlink {
			resolved = next
			continue
		}
		target := string(f.origin.data)
		links++
		if links > maxLinks || path.IsAbs(target) {
			return "", false
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, true
}
