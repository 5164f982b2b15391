package brief

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/glob"
	"conduct/internal/markdown"
	"conduct/internal/textfile"
	"conduct/sandbox/snapshot"
)

// The kinds of Attachment.
const (
	KindAttachment = "attachment"
	KindEvidence   = "evidence"
	KindSpec       = "spec"
)

// attachmentsPerLimit bounds all attachments together, as a multiple of the limit on one.
const attachmentsPerLimit = 8

// Attachment is material beside the problem. A binary one is given to seats as a file, never in a prompt.
type Attachment struct {
	// Name is unique in its brief, and safe as a file name on any system.
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Binary bool   `json:"binary,omitempty"`
	// Data is the decoded text, or the bytes of a binary file.
	Data []byte `json:"-"`
}

func (r *reader) readAttachments() error {
	var seen []string
	for _, path := range r.Attach {
		if path != "-" && slices.Contains(seen, realPath(path)) {
			continue
		}
		seen = append(seen, realPath(path))
		data, err := r.load(path, r.MaxAttachment, raiseAttachment)
		if err != nil {
			return err
		}
		if err := r.attach(KindAttachment, nameOf(path), data); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readEvidence(bugDir string) error {
	top := filepath.Join(bugDir, evidenceFolder)
	if !exists(top) {
		return nil
	}
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		name, _ := within(bugDir, path)
		switch {
		case err != nil:
			r.warn("%s is left out: it cannot be read", name)
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir(), entry.Name() == ".gitkeep", entry.Name() == ".DS_Store":
		default:
			data, ok, err := r.follow(name, path, bugDir)
			if !ok {
				return err
			}
			return r.attach(KindEvidence, path, data)
		}
		return nil
	})
}

// follow reads a file that a bug points to, unless it lies outside both the project and home, or is one that
// the copy would withhold. Whoever wrote the bug must not be able to have a secret sent to a vendor.
func (r *reader) follow(name, path, home string) (data []byte, ok bool, err error) {
	rel, atHome := within(home, realPath(path))
	inProject := false
	if !atHome || registryRoot(home) == "" {
		if fromProject, in := within(r.Project, realPath(path)); in {
			rel, inProject = fromProject, true
		}
	}
	parts := strings.Split(rel, string(filepath.Separator))
	why := ""
	switch {
	case !atHome && !inProject:
		why = "it leaves the project"
	case !isRegular(path):
		why = "it is not a regular file"
	case slices.Contains(parts, ".git"), slices.Contains(parts, ".conduct"), slices.Contains(parts, RegistryFolder):
		why = "it is withheld from every run"
	default:
		if data, err = r.load(path, r.MaxAttachment, raiseAttachment); err != nil {
			return nil, false, err
		}
		if why, err = r.withheld(filepath.ToSlash(rel), data); err != nil {
			return nil, false, err
		}
	}
	if why != "" {
		r.warn("%s is not followed: %s", name, why)
	}
	return data, why == "", nil
}

// Vouch refuses a path that someone other than the user named, such as an agent, unless a bug could point to it.
// A registry's bugs are let through, since a run on them keeps to their visibility.
func Vouch(project, path string) error {
	r := reader{Source: Source{Project: realPath(project), MaxAttachment: DefaultMaxAttachment}}
	full, home := path, r.Project
	if !filepath.IsAbs(path) {
		full = filepath.Join(r.Project, path)
	}
	if rel, inProject := within(r.Project, realPath(full)); inProject && strings.HasPrefix(rel, RegistryFolder+string(filepath.Separator)) {
		if parts := strings.Split(rel, string(filepath.Separator)); len(parts) > 4 {
			home = filepath.Join(r.Project, filepath.Join(parts[:4]...))
		}
	}
	_, ok, err := r.follow(path, full, home)
	if err == nil && !ok {
		return fault.Refused("%s", r.brief.Warnings[len(r.brief.Warnings)-1]).Hint("only the user can send that, from their own shell")
	}
	return err
}

func (r *reader) withheld(name string, data []byte) (why string, err error) {
	project, err := settings.LoadProject(r.Project)
	if err != nil {
		return "", err
	}
	globs, err := glob.Compile("withhold", project.Withhold)
	if why = snapshot.Secret(name, data); globs.Match(name) {
		why = snapshot.ReasonGlob
	}
	if why != "" {
		why = fmt.Sprintf("it is withheld (%s)", why)
	}
	return why, err
}

func (r *reader) attach(kind, path string, data []byte) error {
	text, notText := decode(path, data)
	if notText == nil {
		data = []byte(text)
	} else {
		text = readable(data)
	}
	if err := r.examine(path, text, kind == KindAttachment && markdown.IsFileName(path)); err != nil {
		return err
	}
	if len(data) == 0 {
		r.warn("%s is empty", path)
	}
	return r.keep(Attachment{Name: filepath.Base(path), Kind: kind, Binary: notText != nil, Data: data})
}

func (r *reader) keep(a Attachment) error {
	if r.attached += int64(len(a.Data)); r.attached/attachmentsPerLimit > r.MaxAttachment {
		return textfile.TooLarge("the sum of the attachments", attachmentsPerLimit*r.MaxAttachment).Hint(raiseAttachment)
	}
	a.Name = r.uniqueName(safeName(a.Name))
	r.brief.Attachments = append(r.brief.Attachments, a)
	return nil
}

// safeName makes a name that is no option, no hidden file and no path, and that fits any file system.
func safeName(name string) string {
	const maxRunes = 60
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name))
	if name = strings.TrimLeft(string(runes[max(0, len(runes)-maxRunes):]), ".-"); name == "" {
		return KindAttachment
	}
	return name
}

func (r *reader) uniqueName(name string) string {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	taken := func(a Attachment) bool { return strings.EqualFold(a.Name, name) }
	for n := 2; slices.ContainsFunc(r.brief.Attachments, taken); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	return name
}
