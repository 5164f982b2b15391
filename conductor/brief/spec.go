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
	file, anchor, path := splitLink(link, folders)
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
	if err != nil || letters(anchor) == "" {
		return r.attachWholeSpec(path, data)
	}
	// The marking is in the front matter, which the section does not have.
	if err := r.applyVisibility(path, text, false); err != nil {
		return err
	}
	part, ok := passageAt(text, anchor)
	if !ok {
		r.warn("spec %s names no passage that could be found, so the whole file is attached", link)
		return r.attachWholeSpec(path, data)
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + "-" + strings.TrimLeft(anchor, anchorStarts) + filepath.Ext(path)
	return r.addAttachment(Attachment{Name: name, Kind: KindSpec, Data: []byte(part)})
}

// attachWholeSpec attaches a file once, however many links lead to it.
func (r *reader) attachWholeSpec(path string, data []byte) error {
	if slices.Contains(r.wholeSpecs, realPath(path)) {
		return nil
	}
	r.wholeSpecs = append(r.wholeSpecs, realPath(path))
	return r.attach(KindSpec, path, data)
}

// anchorStarts are the characters that people put between a file's name and a place in it.
const anchorStarts = "#: §(,?"

// splitLink splits a link after its longest start that names a file. path is that file, or "" if there is none.
func splitLink(link string, folders []string) (file, anchor, path string) {
	if _, target, isMarkdown := strings.Cut(link, "]("); isMarkdown {
		link = strings.TrimSuffix(target, ")")
	}
	link = strings.Trim(link, "`<> ")
	for end := len(link); end > 0; end = strings.LastIndexAny(link[:end], anchorStarts) {
		if path := findSpec(link[:end], folders); path != "" && (isRegular(path) || end == len(link)) {
			return link[:end], unescape(link[end:]), path
		}
	}
	file, _, _ = strings.Cut(link, "#")
	return file, "", ""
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

func unescape(s string) string {
	if unescaped, err := url.PathUnescape(s); err == nil {
		return unescaped
	}
	return s
}
