package brief

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

const (
	bugFile        = "bug.md"
	evidenceFolder = "evidence"
	closedFile     = "DONE.md"
)

// Bug holds the parts of a bug file that conduct itself uses. The whole file is in the brief's text.
type Bug struct {
	ID    string `json:"id,omitempty"`
	Title string `json:"title,omitempty"`
	// Dir is the folder of a bug.md, and empty for a file of any other name.
	Dir          string   `json:"dir,omitempty"`
	Reversa      bool     `json:"reversa,omitempty"`
	Closed       bool     `json:"closed,omitempty"`
	AffectedCode []string `json:"affected_code,omitempty"`
	// Sections holds the text under each heading, by the heading in lower case.
	Sections map[string]string `json:"sections,omitempty"`
}

func (r *reader) readBug() error {
	if r.Bug == "" {
		return nil
	}
	path, err := r.locate(r.Bug)
	if err != nil {
		return err
	}
	data, err := r.load(path, r.MaxProblem, problemTooLargeHint)
	if err != nil {
		return err
	}
	r.readingBug = true
	text, err := r.addProblem(nameOf(path), data)
	r.readingBug = false
	if err != nil {
		return err
	}
	if err := r.refuseEmpty(path, text); err != nil {
		return err
	}
	doc := splitFrontMatter(text)
	if doc.parseErr != nil && strings.Contains(strings.SplitN(doc.front, "\n", 2)[0], ":") {
		return fault.Usage("%s: its front matter does not parse: %w", nameOf(path), doc.parseErr).Hint("end the front matter with a --- line")
	}
	r.brief.Bug = parseBug(doc)
	specs := ""
	if isBugFile(path) {
		specs = r.readBugFolder(realPath(filepath.Dir(path)))
		if err := r.readEvidence(r.brief.Bug.Dir); err != nil {
			return err
		}
	}
	return r.readSpecs(scalars(lookup(doc.keys, "traceability", "specs")), specs, filepath.Dir(path))
}

// locate turns a file, a folder, an id or a display number into the path of a bug file.
func (r *reader) locate(name string) (string, error) {
	if name == "-" {
		return name, nil
	}
	for _, path := range []string{name, filepath.Join(r.Project, name)} {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case !info.IsDir():
			return path, nil
		case exists(filepath.Join(path, bugFile)):
			return r.bugIn(path)
		case !isNumber(name):
			return "", fault.Usage("the folder %s has no %s", name, bugFile).Hint("name the bug's own folder, or its Markdown file")
		}
	}
	dir, err := r.findInRegistry(name)
	if err != nil {
		return "", err
	}
	if _, ok := within(r.Project, realPath(dir)); !ok {
		return "", fault.Usage("the folder of bug %s is a link that leaves the project", name).Hint("if you trust it, give its path to --bug")
	}
	return r.bugIn(dir)
}

// bugIn returns the bug.md of a folder. The user did not name that file, so it must not be a link out of the folder.
func (r *reader) bugIn(dir string) (string, error) {
	path := filepath.Join(dir, bugFile)
	if _, ok := within(realPath(dir), realPath(path)); !ok || !isRegular(path) {
		return "", fault.Usage("%s is not a regular file in its own folder", path).Hint("if you trust it, give its path to --bug")
	}
	return path, nil
}

func parseBug(doc document) *Bug {
	bug := &Bug{
		ID:           plain.Line(scalar(lookup(doc.keys, "id"))),
		Title:        plain.Line(scalar(lookup(doc.keys, "title"))),
		AffectedCode: scalars(lookup(doc.keys, "traceability", "affected_code")),
		Sections:     Sections(doc.body),
	}
	for _, s := range sections(doc.body) {
		if s.level == 1 {
			bug.Title = cmp.Or(bug.Title, plain.Line(s.heading))
		}
	}
	return bug
}

// Sections gives the text under each heading of a Markdown text, by the heading in lower case.
func Sections(text string) map[string]string {
	byName := map[string]string{}
	for _, s := range sections(text) {
		// Issue templates write "Expected behaviour:" and "**Expected behavior**" as well.
		name := strings.ReplaceAll(strings.Trim(strings.ToLower(s.heading), "*_: "), "behaviour", "behavior")
		byName[name] = cmp.Or(byName[name], s.body)
	}
	return byName
}

// readBugFolder fills in the facts that come from a bug's folder. It returns the folder of its registry's specs, or "".
func (r *reader) readBugFolder(dir string) (specs string) {
	bug := r.brief.Bug
	bug.Dir = dir
	bug.Closed = exists(filepath.Join(dir, closedFile))
	root := registryRoot(dir)
	if root == "" {
		return ""
	}
	bug.Reversa = true
	bug.ID = cmp.Or(bug.ID, idOfFolder(dir))
	state := r.readState(root)
	r.brief.Lang = plain.Truncate(cmp.Or(state.DocLanguage, state.ChatLanguage), maxLanguageName)
	return filepath.Join(root, cmp.Or(state.OutputFolder, defaultOutputFolder))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
