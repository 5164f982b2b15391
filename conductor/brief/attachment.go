package brief

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"conduct/conductor/privacy"
	"conduct/internal/fault"
	"conduct/sandbox/snapshot"
)

// The kinds of Attachment.
const (
	KindAttachment = "attachment"
	KindEvidence   = "evidence"
	KindSpec       = "spec"
)

// Attachment is a file that comes with the problem. A binary one is given to seats as a file, never in a prompt.
type Attachment struct {
	// Name is unique in its brief, and safe as a file name on any system.
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Binary bool   `json:"binary,omitempty"`
	// Image marks a binary file that a model can be shown.
	Image bool `json:"image,omitempty"`
	// Data is the decoded text, or the bytes of a binary file.
	Data []byte `json:"-"`
}

func (r *reader) readAttachments() error {
	if err := r.checkSizesOf(r.Attach); err != nil {
		return err
	}
	var seen []string
	for _, path := range r.Attach {
		if path != "-" && slices.Contains(seen, realPath(path)) {
			continue
		}
		seen = append(seen, realPath(path))
		data, err := r.load(path, r.MaxAttachment, attachmentTooLargeHint)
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
	if err := r.checkSizesOf(regularFilesIn(top)); err != nil {
		return err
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

// follow reads a file that a bug points to. It skips the file, with a warning, if it is outside both the project and
// bugDir, or if the copy would withhold it. Whoever wrote the bug must not be able to have a secret sent to a vendor.
func (r *reader) follow(name, path, bugDir string) (data []byte, ok bool, err error) {
	rel, inBugDir := within(bugDir, realPath(path))
	inProject := false
	// The rules see a path relative to the project, except in a registry's bug, where they would withhold every file.
	if !inBugDir || registryRoot(bugDir) == "" {
		if fromProject, in := within(r.Project, realPath(path)); in {
			rel, inProject = fromProject, true
		}
	}
	parts := strings.Split(rel, string(filepath.Separator))
	why := ""
	switch {
	case !inBugDir && !inProject:
		why = "it leaves the project"
	case !isRegular(path):
		why = "it is not a regular file"
	case slices.Contains(parts, ".git"), slices.Contains(parts, ".conduct"), slices.Contains(parts, RegistryFolder):
		why = "it is withheld from every run"
	default:
		if data, err = r.load(path, r.MaxAttachment, attachmentTooLargeHint); err != nil {
			return nil, false, err
		}
		if why, err = r.whyWithheld(filepath.ToSlash(rel), data); err != nil {
			return nil, false, err
		}
	}
	if why != "" {
		r.warn("%s is not followed: %s", name, why)
	}
	return data, why == "", nil
}

// CheckAgentPath checks a path that someone other than the user named, such as an agent. It refuses any path that a bug file
// could not point to. It accepts the files of a registry's bugs, because a run on them obeys their visibility.
func CheckAgentPath(project, path string) error {
	r := newReader(Source{Project: project})
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(r.Project, path)
	}
	bugDir := r.Project
	rel, inProject := within(r.Project, realPath(full))
	parts := strings.Split(rel, string(filepath.Separator))
	const bugDepth = 4 // A bug's folder is _reversa_bugs/AREA/bugs/NAME.
	if inProject && parts[0] == RegistryFolder && len(parts) > bugDepth {
		bugDir = filepath.Join(r.Project, filepath.Join(parts[:bugDepth]...))
	}
	_, ok, err := r.follow(path, full, bugDir)
	if err == nil && !ok {
		return fault.Refused("%s", r.brief.Warnings[len(r.brief.Warnings)-1]).Hint("only the user can send that, from their own shell")
	}
	return err
}

// whyWithheld returns the reason why the copy would withhold a file, or "".
func (r *reader) whyWithheld(name string, data []byte) (string, error) {
	// A file in a local-only folder is not refused here. It makes the run local-only, as any input file does.
	rules, err := privacy.Ask(privacy.Question{Project: r.Project, Earlier: privacy.Decided{LocalOnly: true}})
	if err != nil {
		return "", err
	}
	reason, err := snapshot.ScreenFile(context.Background(), rules.Apply(snapshot.CopyOptions{Project: r.Project}), name, data)
	if reason == "" {
		return "", err
	}
	return fmt.Sprintf("it is withheld (%s)", reason), nil
}

func (r *reader) attach(kind, path string, data []byte) error {
	text, err := decode(path, data)
	binary := err != nil
	if binary {
		text = decodeLossy(data)
	} else {
		data = []byte(text)
	}
	if err := r.applyVisibility(path, text, false); err != nil {
		return err
	}
	if len(data) == 0 {
		r.warn("%s is empty", path)
	}
	return r.addAttachment(asImage(Attachment{Name: filepath.Base(path), Kind: kind, Binary: binary, Data: data}))
}

func (r *reader) addAttachment(a Attachment) error {
	r.attachedBytes += int64(len(a.Data))
	if err := r.checkSum(r.attachedBytes); err != nil {
		return err
	}
	a.Name = r.uniqueName(safeName(a.Name))
	r.brief.Attachments = append(r.brief.Attachments, a)
	return nil
}

// safeName returns a file name that fits any file system, and does not look like an option, a hidden file or a path.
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
