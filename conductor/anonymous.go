package conductor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const nameRemoved = "[name removed]"

// Anonymous takes out of texts whatever tells who wrote them. A writer's introduction of itself always goes.
// Any other mention of a harness, vendor or model goes too, unless the problem or the project uses that
// name, since it may then be what the run is about.
func (r *Run) Anonymous(ctx context.Context, texts []string) ([]string, error) {
	all := strings.ToLower(strings.Join(texts, "\n"))
	mentioned := slices.DeleteFunc(r.Names(), func(name string) bool {
		return len(name) < 3 || !strings.Contains(all, strings.ToLower(name))
	})
	foreign, err := r.foreignNames(ctx, mentioned)
	if err != nil {
		return nil, err
	}
	clean := make([]string, len(texts))
	for i, text := range texts {
		clean[i] = scrub(text, mentioned, foreign)
	}
	return clean, nil
}

func scrub(text string, names, foreign []string) string {
	if len(names) > 0 {
		who := `\**` + anyName(names) + `(?:['’]s)?(?: (?:` + anyName(names) + `|code|cli|model|AI|assistant|[\d.]*\d))*\**`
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
	}
	giveaways := `\b(?:solver|critic|judge)-\d+\b`
	if len(foreign) > 0 {
		giveaways += "|" + anyName(foreign)
	}
	// The owner in a package's path is part of the advice, and the judge would pass a broken path on to the user.
	const owner = `\b(?:github\.com|gitlab\.com)/[\w-]+/`
	return regexp.MustCompile(`(?i)`+owner+"|"+giveaways).ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasSuffix(found, "/") {
			return found
		}
		return nameRemoved
	})
}

// anyName matches one of names as a word, with any version that is joined to it.
func anyName(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	slices.SortFunc(quoted, func(a, b string) int { return len(b) - len(a) })
	return `\b(?:` + strings.Join(quoted, "|") + `)(?:-?\d[\w-]*(?:\.\d[\w-]*)*)?\b`
}

// foreignNames keeps the names that neither the brief nor any file of the copy uses. Finding that out may take
// reading the whole copy, so each name is looked for once.
func (r *Run) foreignNames(ctx context.Context, names []string) ([]string, error) {
	known := func(name string) bool { _, ok := r.foreign.Load(name); return ok }
	fresh := slices.DeleteFunc(slices.Clone(names), known)
	unused, err := r.unusedNames(ctx, fresh)
	if err != nil {
		return nil, err
	}
	for _, name := range fresh {
		r.foreign.Store(name, slices.Contains(unused, name))
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { foreign, _ := r.foreign.Load(name); return foreign == false }), nil
}

func (r *Run) unusedNames(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	foreign, patterns := slices.Clone(names), map[string]*regexp.Regexp{}
	for _, name := range names {
		patterns[name] = regexp.MustCompile(anyName([]string{strings.ToLower(name)}))
	}
	read := func(text string) {
		text = strings.ToLower(text)
		foreign = slices.DeleteFunc(foreign, func(name string) bool {
			return strings.Contains(text, strings.ToLower(name)) && patterns[name].MatchString(text)
		})
	}
	read(r.Brief.Text)
	attachments, err := r.Attachments()
	if err != nil {
		return nil, err
	}
	for _, a := range attachments {
		read(string(a.Data))
	}
	shared, err := r.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(shared.Dir, func(path string, entry fs.DirEntry, err error) error {
		if len(foreign) == 0 {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			read(strings.TrimPrefix(path, shared.Dir) + "\n" + string(data))
		}
		return ctx.Err()
	})
	return foreign, err
}
