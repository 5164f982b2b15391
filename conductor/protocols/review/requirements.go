package review

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Criterion is one line of the rubric. Its description says when it passes.
type Criterion = settings.Criterion

var defaultRubric = []Criterion{
	{Name: "functionality", Description: "every requirement of the spec, or of the change's stated aim, is met"},
	{Name: "no-invention", Description: "every API, function, flag and URL that it uses exists"},
	{Name: "security", Description: "no secret is hard-coded, and input is validated"},
	{Name: "consistency", Description: "it does not contradict itself or the code around it"},
	{Name: "correctness", Description: "it compiles, it runs, and its logic holds"},
	{Name: "error-handling", Description: "its failure paths are handled"},
}

// Requirements are the criteria and the checks that a change must pass.
type Requirements struct {
	Rubric []Criterion `json:"rubric"`
	// Risk is the user's rating, which replaces conduct's and the reviewers'.
	Risk     change.Level `json:"risk,omitempty"`
	HighRisk []string     `json:"high_risk,omitempty"`
	E2EFrom  change.Level `json:"e2e_from"`
	// NoGate means that the checks are not run.
	NoGate bool           `json:"no_gate"`
	Checks []checks.Check `json:"checks"`
}

// NewRequirements reads the requirements from a project's settings and files. Each of rubricLines adds a criterion,
// and is either a description or "name: description". changed are the paths to find checks for; none means the whole project.
func NewRequirements(project settings.Project, files fs.FS, changed []string, rubricLines ...string) (Requirements, error) {
	if _, err := glob.Compile("high_risk", project.HighRisk); err != nil {
		return Requirements{}, fault.Usage("%s: %w", settings.ProjectFile, err)
	}
	r := Requirements{
		Rubric:   slices.Clone(defaultRubric),
		HighRisk: project.HighRisk,
		E2EFrom:  cmp.Or(change.Level(project.E2EFrom), change.Medium),
		Checks:   checks.Find(files, project.Checks, changed...),
	}
	for _, c := range project.Criteria {
		r.addCriterion(c)
	}
	for i, line := range rubricLines {
		r.addCriterion(parseCriterion(line, fmt.Sprint("rubric-", i+1)))
	}
	return r, nil
}

func parseCriterion(line, defaultName string) Criterion {
	name, description, _ := strings.Cut(line, ": ")
	name = strings.ToLower(strings.Trim(name, "`*"))
	if description == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return Criterion{Name: defaultName, Description: line}
	}
	return Criterion{Name: name, Description: description}
}

// addCriterion never replaces a criterion. If the name is taken, the new criterion gets a number after its name.
func (r *Requirements) addCriterion(c Criterion) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(r.Rubric, func(other Criterion) bool { return strings.EqualFold(other.Name, name) })
	}
	name := c.Name
	for n := 2; isTaken(name); n++ {
		name = fmt.Sprint(c.Name, "-", n)
	}
	r.Rubric = append(r.Rubric, Criterion{Name: name, Description: plain.Line(c.Description)})
}

func (r Requirements) criterionNames() []string {
	return lists.Map(r.Rubric, func(c Criterion) string { return c.Name })
}

// Bill returns the calls that this many reviewers need to review one version.
func (r Requirements) Bill(reviewers int) runfolder.Bill {
	if r.NoGate {
		return runfolder.Bill{Min: reviewers, Max: reviewers}
	}
	return runfolder.Bill{Min: reviewers, Max: reviewers + 1}
}

// rateRisk returns the user's rating if there is one, or else the highest of conduct's rating and the reviewers'.
func (r Requirements) rateRisk(edits []git.Edit, opinions []Opinion) (change.Rating, error) {
	if r.Risk != "" {
		return change.Rating{Level: r.Risk, Why: "set by --risk"}, nil
	}
	highRisk, err := glob.Compile("high_risk", r.HighRisk)
	if err != nil {
		return change.Rating{}, err
	}
	rating := change.Risk(edits, highRisk)
	for _, o := range opinions {
		rating = rating.Raise(change.Rating{Level: o.Risk, Why: o.Seat + " rated it so"})
	}
	return rating, nil
}

// needsAssessment reports whether, at this risk, a reviewer must also assess whether the tests cover the change.
func (r Requirements) needsAssessment(risk change.Level) bool {
	return !r.NoGate && (risk.AtLeast(change.Medium) || risk.AtLeast(r.E2EFrom))
}
