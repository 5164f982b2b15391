package brief

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/internal/textfile"
)

// RegistryFolder holds a project's Reversa bugs.
const RegistryFolder = "_reversa_bugs"

const (
	defaultOutputFolder = "_reversa_sdd"
	maxLanguageName     = 40
	maxCandidates       = 20
)

// entry holds what is needed to find a bug in a Reversa registry.
type entry struct {
	dir, id, number, title string
	restricted             bool
}

// findInRegistry returns the folder of the one bug with that id or display number.
func (r *reader) findInRegistry(name string) (string, error) {
	all := r.listRegistry()
	if len(all) == 0 {
		return "", fault.Usage("no bug %q: it is not a file or a folder, and the project has no bugs in %s", name, RegistryFolder).
			Hint("--bug takes a Markdown file, a folder with a bug.md, or a Reversa id or display number")
	}
	matches := lists.Filter(all, func(e entry) bool { return e.matches(strings.TrimSpace(name)) })
	switch len(matches) {
	case 1:
		return matches[0].dir, nil
	case 0:
		return "", fault.Usage("no bug %q in the registry; it has %s", name, candidates(all)).
			Hint("name one of those by its id or number, or give a file")
	}
	return "", fault.Usage("bug %q is ambiguous: it could be %s", name, candidates(matches)).Hint("name one by its id, or by its folder")
}

// IsRestrictedID reports whether an id or a display number is that of a restricted bug of the project's
// registry, or of one whose visibility cannot be read. An error about such a bug would reveal its folder, whose name
// contains its title.
func IsRestrictedID(project, name string) bool {
	r := newReader(Source{Project: project})
	return slices.ContainsFunc(r.listRegistry(), func(e entry) bool { return e.restricted && e.matches(strings.TrimSpace(name)) })
}

func (r *reader) listRegistry() []entry {
	// The pattern is matched inside the project, so that characters such as [ in the project's path have no special meaning.
	files, _ := fs.Glob(os.DirFS(r.Project), path.Join(RegistryFolder, "*", "bugs", "*", bugFile))
	entries := make([]entry, len(files))
	for i, file := range files {
		entries[i] = r.readEntry(filepath.Join(r.Project, file))
	}
	return entries
}

// readEntry never fails, because one broken bug must not hide the others. A bug that cannot be read counts as
// restricted, and its error is reported when the user chooses it.
func (r *reader) readEntry(file string) entry {
	e := entry{dir: filepath.Dir(file), id: idOfFolder(filepath.Dir(file)), restricted: true}
	if _, inProject := within(r.Project, realPath(file)); !inProject || !isRegular(file) {
		return e
	}
	data, err := textfile.ReadBytes(file, r.MaxAttachment)
	if err != nil {
		return e
	}
	doc := splitFrontMatter(decodeLossy(data))
	bug := parseBug(doc)
	e.id = cmp.Or(bug.ID, e.id)
	e.title = bug.Title
	e.restricted = RestrictedFile(file, data)
	e.number = scalar(lookup(doc.keys, "display_number"))
	if doc.parseErr != nil {
		if m := regexp.MustCompile(`(?m)^display_number:\W*(\d+)`).FindStringSubmatch(doc.front); m != nil {
			e.number = m[1]
		}
	}
	return e
}

func (e entry) matches(name string) bool {
	return strings.EqualFold(name, e.id) || strings.EqualFold(name, filepath.Base(e.dir)) ||
		isNumber(name) && isNumber(e.number) && number(name) == number(e.number)
}

func isNumber(s string) bool { return number(s) >= 0 }

// number reads 12, 012 or #12. It is negative for anything else.
func number(s string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(s, "#"))
	if err != nil {
		return -1
	}
	return n
}

// candidates lists bugs for an error. A restricted bug's title is left out, and so is its folder, whose
// name is made from the title.
func candidates(entries []entry) string {
	var names []string
	for _, e := range entries[:min(len(entries), maxCandidates)] {
		var about []string
		if isNumber(e.number) {
			about = append(about, fmt.Sprintf("#%d", number(e.number)))
		}
		if e.restricted {
			about = append(about, "restricted")
		} else {
			about = append(about, strconv.Quote(plain.Truncate(e.title, 50)), "in "+plain.Line(filepath.Base(filepath.Dir(filepath.Dir(e.dir)))))
		}
		names = append(names, fmt.Sprintf("%s (%s)", e.id, strings.Join(about, ", ")))
	}
	if more := len(entries) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, "; ")
}

// idOfFolder cuts the title off a folder's name, such as BUG-20261104-A7K2-export-drops-row.
func idOfFolder(dir string) string {
	parts := strings.SplitN(filepath.Base(dir), "-", 4)
	if len(parts) > 2 && len(parts[1]) == len("20261104") {
		parts = parts[:3]
	} else {
		parts = parts[:min(len(parts), 2)]
	}
	return plain.Line(strings.Join(parts, "-"))
}

// registryRoot returns the project whose registry holds a bug's folder, or "".
func registryRoot(dir string) string {
	bugs := filepath.Dir(dir)
	registry := filepath.Dir(filepath.Dir(bugs))
	if filepath.Base(bugs) != "bugs" || filepath.Base(registry) != RegistryFolder {
		return ""
	}
	return filepath.Dir(registry)
}

type registryState struct {
	OutputFolder string `json:"output_folder"`
	DocLanguage  string `json:"doc_language"`
	ChatLanguage string `json:"chat_language"`
}

// readState reads the registry's settings. They are only defaults, so a damaged file causes a warning and not an error.
func (r *reader) readState(root string) registryState {
	var state registryState
	file := filepath.Join(root, ".reversa", "state.json")
	if !isRegular(file) {
		return state
	}
	text, err := textfile.Read(file, r.MaxAttachment)
	if err == nil {
		err = json.Unmarshal([]byte(text), &state)
	}
	if err != nil {
		r.warn(".reversa/state.json could not be fully read: %v", err)
	}
	return state
}
