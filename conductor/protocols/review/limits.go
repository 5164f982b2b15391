package review

import (
	"fmt"
	"strings"

	"conduct/conductor/report"
)

const moreInResult = "result.json has all of it"

// limits shorten a report: no list has more than maxItems entries, and no text has more than maxText bytes.
type limits struct{ maxItems, maxText int }

func (l limits) list(entries []string) report.List {
	var list report.List
	for _, entry := range entries[:min(len(entries), l.maxItems)] {
		list = append(list, l.clip(entry))
	}
	if more := l.more(len(entries)); more != "" {
		list = append(list, string(more))
	}
	return list
}

// more says how many entries of a list were left out. It returns "" if none was.
func (l limits) more(total int) report.Prose {
	if total <= l.maxItems {
		return ""
	}
	return report.Prose(fmt.Sprintf("And %d more; %s.", total-l.maxItems, moreInResult))
}

func (l limits) clip(text string) string {
	if len(text) <= l.maxText {
		return text
	}
	return strings.ToValidUTF8(text[:l.maxText], "") + "… [" + moreInResult + "]"
}
