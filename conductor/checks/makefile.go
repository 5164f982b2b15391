package checks

import (
	"io/fs"
	"path"
	"strings"
)

// rule holds the prerequisites and commands of one Makefile target. Variables, includes and conditions are not evaluated.
type rule struct {
	needs  []string
	recipe []string
}

// makeRules returns the name of dir's Makefile and its rules by target.
func makeRules(project fs.FS, dir string) (string, map[string]*rule) {
	for _, name := range []string{"GNUmakefile", "Makefile", "makefile"} {
		name = path.Join(dir, name)
		if text := readText(project, name); text != "" {
			return name, parseRules(text)
		}
	}
	return "", nil
}

func parseRules(text string) map[string]*rule {
	rules := map[string]*rule{}
	var open []*rule
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		if line[0] == '\t' {
			for _, r := range open {
				r.recipe = append(r.recipe, strings.TrimSpace(line))
			}
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		head, inline, _ := strings.Cut(line, ";")
		targets, needs, isRule := strings.Cut(head, ":")
		if !isRule || strings.Contains(head, "=") {
			continue
		}
		open = nil
		for target := range strings.FieldsSeq(targets) {
			if rules[target] == nil {
				rules[target] = &rule{}
			}
			r := rules[target]
			r.needs = append(r.needs, strings.Fields(strings.TrimPrefix(needs, ":"))...)
			if inline = strings.TrimSpace(inline); inline != "" {
				r.recipe = append(r.recipe, inline)
			}
			open = append(open, r)
		}
	}
	return rules
}

// shellOf turns a recipe line into shell. A make variable becomes a shell variable, since both have an unknown value.
func shellOf(recipe string) string {
	line := strings.TrimLeft(recipe, "@+- \t")
	if strings.Contains(recipe[:len(recipe)-len(line)], "-") {
		line += " || true"
	}
	var shell strings.Builder
	for {
		before, after, found := strings.Cut(line, "$")
		shell.WriteString(before)
		if !found {
			return shell.String()
		}
		shell.WriteByte('$')
		name, rest, closed := strings.Cut(after, ")")
		switch {
		case strings.HasPrefix(after, "$"):
			line = after[1:]
		case closed && strings.HasPrefix(name, "("):
			shell.WriteString("{MAKE_VARIABLE}")
			line = rest
		default:
			line = after
		}
	}
}
