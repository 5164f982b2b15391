package brief

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// readSpecs attaches what links such as docs/export.md#row-order point to. A link's path is relative to the
// project, or else to one of the given folders.
func (r *reader) readSpecs(links []string, folders ...string) error {
	for i, link := range links {
		if slices.Contains(links[:i], link) {
			continue
		}
		if err := r.readSpec(link, append([]string{r.Project}, folders...)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readSpec(link string, folders []string) error {
	file, anchor, _ := strings.Cut(link, "#")
	path := findSpec(file, folders)
	switch {
	case path == "" && (strings.Contains(file, "://") || !filepath.IsLocal(file)):
		r.warn("spec %s is not followed: it leaves the project", link)
		return nil
	case path == "":
		r.warn("spec %s is missing", link)
		return nil
	}
	data, ok, err := r.follow("spec "+link, path, r.Project)
	if !ok {
		return err
	}
	text, err := decode(file, data)
	if err != nil || anchor == "" {
		return r.attach(KindSpec, path, data)
	}
	// The marking is in the front matter, which the section does not have.
	if err := r.applyVisibility(path, text, false); err != nil {
		return err
	}
	part, ok := sectionAt(splitFrontMatter(text).body, anchor)
	if !ok {
		r.warn("spec %s is missing: the file has no such section", link)
		return nil
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + "-" + unescape(anchor) + filepath.Ext(path)
	return r.addAttachment(Attachment{Name: name, Kind: KindSpec, Data: []byte(part)})
}

func findSpec(file string, folders []string) string {
	for _, spelling := range []string{file, unescape(file), strings.ReplaceAll(file, `\`, "/")} {
		if filepath.IsAbs(spelling) && isRegular(spelling) {
			return spelling
		}
		for _, folder := range folders {
			if path := filepath.Join(folder, spelling); folder != "" && spelling != "" && exists(path) {
				return path
			}
		}
	}
	return ""
}

// sectionAt returns the section that an anchor points to. The anchor may be made from a whole heading or be written in
// it as {#anchor}. If none matches, it may be made from a heading's first words, such as the "RF-03" of "RF-03: Row order".
func sectionAt(text, anchor string) (string, bool) {
	want := letters(unescape(anchor))
	if want == "" {
		return "", false
	}
	all := sections(text)
	i := slices.IndexFunc(all, func(s section) bool {
		return letters(s.heading) == want || strings.Contains(s.heading, "{#"+anchor+"}")
	})
	if i < 0 {
		i = slices.IndexFunc(all, func(s section) bool { return startsWithWords(s.heading, want) })
	}
	if i < 0 {
		return "", false
	}
	return trimBlankLines(all[i].whole) + "\n", true
}

// startsWithWords reports whether want is made of the letters and digits of one or more whole words at the start of heading.
func startsWithWords(heading, want string) bool {
	start := ""
	for word := range strings.FieldsSeq(heading) {
		start += letters(word)
		if start == want {
			return true
		}
	}
	return false
}

func unescape(s string) string {
	if unescaped, err := url.PathUnescape(s); err == nil {
		return unescaped
	}
	return s
}
