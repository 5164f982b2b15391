package report

import (
	"bytes"
	"fmt"
	"slices"
)

// AppendSections adds the sections of addition to the end of page. Both come from [HTML], where no text can hold a tag.
// They are left out of the page's list of contents. A page of another form is returned unchanged.
func AppendSections(page, addition []byte) []byte {
	end := bytes.LastIndex(page, []byte("</main>"))
	start := bytes.Index(addition, []byte("<section "))
	if end < 0 || start < 0 {
		return page
	}
	sections, _, _ := bytes.Cut(addition[start:], []byte("</main>"))
	uniqueID := fmt.Appendf(nil, `<section id="a%d-`, bytes.Count(page, []byte("<section ")))
	return slices.Concat(page[:end], bytes.ReplaceAll(sections, []byte(`<section id="`), uniqueID), page[end:])
}
