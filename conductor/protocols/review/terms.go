package review

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/glob"
	"conduct/internal/plain"
)

// Criterion is one line of the rubric. Its description says when it passes.
type Criterion = settings.Criterion

var usualRubric = []Criterion{
	{Name: "functionality", Description: "every requirement of the spec, or of the change's stated aim, is met"},
	{Name: "no-invention", Description: "every API, function, flag and URL that it uses exists"},
	{Name: "security", Description: "no secret is hard-coded, and input is validated"},
	{Name: "consistency", Description: "it does not contradict itself or the code around it"},
	{Name: "correctness", Description: "it compiles, it runs, and its logic holds"},
	{Name: "error-handling", Description: "its failure paths are handled"},
}

// Terms are what a change is held to.
type Terms struct {
	Rubric []Criterion `json:"rubric"`
	// Risk is the user's rating, which replaces conduct's and the reviewers'.
	Risk     change.Level `json:"risk,omitempty"`
	HighRisk []string     `json:"high_risk,omitempty"`
	E2EFrom  change.Level `json:"e2e_from"`
	// NoGate leaves the checks out.
	NoGate bool           `json:"no_gate"`
	Checks []checks.Check `json:"checks"`
}

// NewTerms reads the terms from a project's settings and files. More adds lines to the rubric, each a
// description or "name: description".
func NewTerms(project settings.Project, files fs.FS, more ...string) (Terms, error) {
	t := Terms{
		Rubric: slices.Clone(usualRubric), HighRisk: project.HighRisk,
		E2EFrom: cmp.Or(change.Level(project.E2EFrom), change.Medium), Checks: checks.Find(files, project.Checks),
	}
	own := slices.Clone(project.Criteria)
	for i, line := range more {
		name, description, _ := strings.Cut(line, ": ")
		if name = strings.ToLower(strings.Trim(name, "`*")); description == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			name, description = fmt.Sprint("rubric-", i+1), line
		}
		own = append(own, Criterion{Name: name, Description: description})
	}
	for _, c := range own {
		// A name that is taken adds a criterion beside the first, and never rewords it.
		name := c.Name
		for n := 2; slices.ContainsFunc(t.criteria(), func(taken string) bool { return strings.EqualFold(taken, name) }); n++ {
			name = fmt.Sprint(c.Name, "-", n)
		}
		t.Rubric = append(t.Rubric, Criterion{Name: name, Description: plain.Line(c.Description)})
	}
	if _, err := glob.Compile("high_risk", t.HighRisk); err != nil {
		return Terms{}, fault.Usage("%s: %w", settings.ProjectFile, err)
	}
	return t, nil
}

func (t Terms) criteria() []string {
	names := make([]string, len(t.Rubric))
	for i, c := range t.Rubric {
		names[i] = c.Name
	}
	return names
}

// rate gives the highest of the rules' rating and the reviewers', unless the user gave one.
func (t Terms) rate(e *examined) (change.Rating, error) {
	if t.Risk != "" {
		return change.Rating{Level: t.Risk, Why: "set by --risk"}, nil
	}
	highRisk, err := glob.Compile("high_risk", t.HighRisk)
	rating := change.Risk(e.edits, highRisk)
	for _, o := range e.opinions {
		rating = rating.Raise(change.Rating{Level: o.Risk, Why: o.Seat + " rated it so"})
	}
	return rating, err
}

// assessed reports whether a change of this risk needs more than its checks passing.
func (t Terms) assessed(risk change.Level) bool {
	return !t.NoGate && (risk.AtLeast(change.Medium) || risk.AtLeast(t.E2EFrom))
}
