// Package anonymize removes from a text whatever would tell a reader which model or seat wrote it.
package anonymize

import (
	"regexp"
	"slices"
	"strings"

	"conduct/internal/lists"
)

const replacement = "[name removed]"

// Names are the words that could identify a writer.
type Names struct {
	// All are the names of harnesses, vendors and models. A writer's introduction of itself by one of them is removed.
	All []string
	// Unused are those of All that neither the problem nor the project uses. Every mention of them is removed.
	// The others stay, because they may be what the run is about.
	Unused []string
	// Roles are the roles whose seats are numbered. Seat names such as "solver-2" are removed.
	Roles []string
	// UsedSeats are the seat names, in lower case, that the problem or the project uses too. They stay.
	UsedSeats []string
}

// Mentioned returns the names that appear in any of the texts. Names of one or two letters are ignored.
func Mentioned(names, texts []string) []string {
	all := strings.ToLower(strings.Join(texts, "\n"))
	return lists.Filter(names, func(name string) bool { return len(name) >= 3 && strings.Contains(all, strings.ToLower(name)) })
}

// MentionedSeats returns, in lower case, the words in the texts that look like the name of a seat of one of the roles.
func MentionedSeats(roles, texts []string) []string {
	all := strings.ToLower(strings.Join(texts, "\n"))
	var names []string
	for _, role := range roles {
		names = append(names, regexp.MustCompile(seatName(role)).FindAllString(all, -1)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func seatName(role string) string { return `\b` + regexp.QuoteMeta(role) + `-\d+\b` }

// Remove returns text without the names.
func (n Names) Remove(text string) string {
	if len(n.All) > 0 {
		text = removeIntroductions(text, anyName(n.All))
	}
	// The owner in a package's path is matched first and kept. Otherwise the judge would pass a broken path on to the user.
	patterns := []string{`\b(?:github\.com|gitlab\.com)/[\w-]+/`, `@[\w-]+/`}
	for _, role := range n.Roles {
		patterns = append(patterns, seatName(role))
	}
	if len(n.Unused) > 0 {
		patterns = append(patterns, anyName(n.Unused)+`(?:\.(?-i:[a-z_]\w+))?`)
	}
	return regexp.MustCompile(`(?i)`+strings.Join(patterns, "|")).ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasSuffix(found, "/") || slices.Contains(n.UsedSeats, strings.ToLower(found)) || n.isModule(found) {
			return found
		}
		return replacement
	})
}

// isModule reports whether a word is a dotted name in code, such as google.protobuf, and not a vendor's site or a model's id.
func (n Names) isModule(word string) bool {
	parts := regexp.MustCompile(`^[a-z]+\.([a-z_]\w+)$`).FindStringSubmatch(word)
	return parts != nil && !slices.Contains([]string{"ai", "com", "dev", "md"}, parts[1]) && len(Mentioned(n.All, parts[1:])) == 0
}

// removeIntroductions removes phrases such as "As Claude," and "I'm GPT-5, trained by OpenAI." name matches any of the names.
func removeIntroductions(text, name string) string {
	who := `\**` + name + `(?:['’]s)?(?: (?:` + name + `|code|cli|model|AI|assistant|[\d.]*\d))*\**`
	by := `(?:made |built |trained |created |developed )?(?:by|from) ` + who
	model := `(?:an? |the )?(?:(?:AI|large|language|model|assistant) )*`
	makers := `(?:,? \(?(?:an? [\w ]{0,30} )?` + by + `\)?| \(` + who + `\)|, ` + model + `(?:` + who + `|assistant|model|AI)\b)?`
	self := `(?:` + model + who + makers + `|` + model + by + `)`
	for _, introduction := range []struct{ pattern, keep string }{
		{`(?:speaking )?\bas ` + self + `,? (I|my|we)\b`, "$1"},
		{`(?m)(^|[.!?] )(?:as|being|como|als|en tant que) ` + self + `, `, "$1"},
		{`(?m)(^|[.!?] )this is ` + self + `[.!]`, "$1"},
		{`\b(?:I am|I'm|I’m|my name is|(?:eu )?sou(?: o)?|soy|ich bin|je suis) ` + self + `[.,;:!]?`, ""},
		{`\bI,? \(?` + self + `[,)]`, "I"},
		{`(?m)(^|[.!?] )(?:this is )?` + self + ` (?:here|speaking)[.,;:!]`, "$1"},
		{`(?m)(?:^|\s)(?:--|—|–|signed,?|written by) ?` + self + `\.?$`, ""},
	} {
		text = regexp.MustCompile(`(?i)`+introduction.pattern).ReplaceAllString(text, introduction.keep)
	}
	return text
}

// anyName returns a pattern that matches one of names as a word, together with a version that is joined to it.
func anyName(names []string) string {
	quoted := lists.Map(names, regexp.QuoteMeta)
	slices.SortFunc(quoted, func(a, b string) int { return len(b) - len(a) })
	return `\b(?:` + strings.Join(quoted, "|") + `)(?:-?\d[\w-]*(?:\.\d[\w-]*)*)?\b`
}
