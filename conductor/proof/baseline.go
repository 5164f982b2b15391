package proof

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/conductor/runfolder"
)

// baselineFile holds a list of suiteRun, if the plan ran the suite.
const baselineFile = "baseline.json"

// suiteRun is one line of the suite, run on the unchanged project.
type suiteRun struct {
	Result  checks.Result `json:"result"`
	Missing missing.Cause `json:"missing"`
}

// Plan runs the suite before consent, and keeps the results for [Begin]. The plan says what stands in the way of a proof.
func Plan(ctx context.Context, plan *conductor.Plan, required Requirements) error {
	withheld := missing.Withheld(plan.Listing)
	if rejection := rejectWithheldTests(plan.Project, withheld); rejection != nil {
		plan.Note("No fix can be proved: %s.", rejection)
		return nil
	}
	if plan.DryRun() {
		return nil
	}
	var baseline []suiteRun
	for _, line := range required.Suite {
		runs, err := plan.Check(ctx, conductor.Command{Line: line, ByModel: true})
		if err != nil {
			return fmt.Errorf("running the suite: %w", err)
		}
		s := newSuiteRun(ctx, plan.Project, withheld, runs[0])
		baseline = append(baseline, s)
		plan.Fact("baseline", fmt.Sprintf("%s: %s", line, s.Result.Summary()), true)
		if warning := s.warning(); warning != "" {
			plan.Note("%s", warning)
			if lines := s.Result.Excerpt(); len(lines) > 0 {
				plan.Fact("suite output", lines, true)
			}
		}
	}
	data, err := json.Marshal(baseline)
	if err != nil {
		return fmt.Errorf("encoding the results of the suite: %w", err)
	}
	plan.Keep(baselineFile, data)
	return nil
}

func newSuiteRun(ctx context.Context, project string, withheld []string, result checks.Result) suiteRun {
	s := suiteRun{Result: result}
	if result.Fails() {
		s.Missing = missing.Find(ctx, project, withheld, result)
	}
	return s
}

func rejectWithheldTests(project string, withheld []string) *Rejection {
	tests := missing.Tests(project, withheld)
	if len(tests) == 0 {
		return nil
	}
	return rejectFinally("the suite would run without withheld tests, "+checks.Names(tests), missing.BringBack(tests))
}

// rejectFinally returns a final rejection. advice is whole sentences, and may be empty.
func rejectFinally(reason, advice string) *Rejection {
	if advice != "" {
		reason += ". " + strings.TrimSuffix(advice, ".")
	}
	return &Rejection{Reason: reason, Final: true}
}

// rejection returns nil unless it is certain that no fix can be proved with this suite.
func (s suiteRun) rejection() *Rejection {
	r := s.Result
	switch {
	case r.Status == checks.CannotStart:
		return rejectFinally(fmt.Sprintf("the suite, `%s`, could not start", r.Line), s.Missing.String())
	case r.Status == checks.Broken && len(r.Named(checks.Passed, checks.Failed)) == 0 && len(s.Missing.Files) > 0:
		return rejectFinally(fmt.Sprintf("the suite, `%s`, %s", r.Line, r.Summary()), s.Missing.String())
	}
	return nil
}

// warning returns what the user should know about this suite before paying, or "".
func (s suiteRun) warning() string {
	r := s.Result
	var text string
	switch rejection := s.rejection(); {
	case rejection != nil:
		return fmt.Sprintf("No fix can be proved: %s.", rejection)
	case !r.Fails() || r.Status == checks.NoTests:
		return ""
	case r.Status == checks.TimedOut:
		text = "A fix can be proved only if it makes the whole suite pass: `%s` %s. Raise --check-timeout, or give --test a part of it. %s"
	case !r.ByTest():
		text = "No fix can be proved: the suite, `%s`, already %s, and with only an exit code a new failure looks the same as an " +
			"old one. Give --test the part that passes. %s"
	case len(r.Named(checks.Failed, checks.Broken)) == 0 || len(r.Named(checks.Passed, checks.Failed)) == 0:
		text = "A fix can be proved only if it also repairs the suite: `%s` %s, and no test that ran explains that. %s"
	case len(s.Missing.Files) > 0:
		text = "The suite, `%s`, already %s. Those tests will say nothing about a fix. %s"
	default:
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf(text, r.Line, r.Summary(), s.Missing))
}

// loadBaseline sets the results of the suite on the unchanged project. It returns a [Rejection] if they allow no proof.
func (p *Proof) loadBaseline(ctx context.Context) error {
	if rejection := rejectWithheldTests(p.run.Project(), p.run.Withheld); rejection != nil {
		return rejection
	}
	baseline, err := readBaseline(p.run.Path(baselineFile))
	if errors.Is(err, fs.ErrNotExist) {
		baseline, err = p.runBaseline(ctx)
	}
	if err != nil {
		return err
	}
	for _, s := range baseline {
		runs := runfolder.Runs{s.Result}
		p.currentStage().commands = append(p.currentStage().commands, command{"The suite, without a fix", runs})
		if rejection := s.rejection(); rejection != nil {
			return rejection.withTranscript(runs)
		}
		p.suiteBefore = append(p.suiteBefore, s.Result)
		p.missingFiles = append(p.missingFiles, s.Missing.Files...)
	}
	return nil
}

func readBaseline(path string) (baseline []suiteRun, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &baseline)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the results of the suite in %s: %w", path, err)
	}
	return baseline, nil
}

// runBaseline is for a run whose plan did not run the suite.
func (p *Proof) runBaseline(ctx context.Context) ([]suiteRun, error) {
	var baseline []suiteRun
	for i, line := range p.required.Suite {
		runs, err := p.run.Check(ctx, fmt.Sprint("proof/baseline/suite-", i+1), conductor.Command{Line: line, ByModel: true})
		if err != nil {
			return nil, err
		}
		baseline = append(baseline, suiteRun{Result: runs[0]})
	}
	return baseline, nil
}
