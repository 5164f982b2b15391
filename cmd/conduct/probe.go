package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/probes"
	"conduct/sandbox"
)

type probeCommand struct {
	configFlag
	Names     []string `arg:"" optional:"" name:"name" help:"The harnesses to check, each NAME or NAME:MODEL. By default all."`
	Live      bool     `help:"Also make one tiny paid call to each, confined as in a run."`
	JSON      bool     `xor:"format" help:"Print the findings as JSON."`
	Report    bool     `xor:"format" help:"Print a block for a bug report, with no secret, path or name."`
	LocalOnly bool     `help:"Check only local harnesses, and start no cloud CLI."`
	confineFlag
	UseKeys bool          `help:"Pass API keys to CLIs that also have a stored login."`
	Timeout time.Duration `default:"3m" help:"The time limit of one live call."`
}

// probeFindings is the output of probe.
type probeFindings struct {
	Harnesses   []probes.Report          `json:"harnesses"`
	Confinement probes.ConfinementReport `json:"confinement"`
}

func (c *probeCommand) Run(ctx context.Context, a *app) error {
	if c.Timeout <= 0 {
		return fault.Usage("--timeout takes a time above 0, not %v", c.Timeout).Hint("such as 90s or 20m")
	}
	if c.Live {
		if err := conductor.RefuseNesting(); err != nil {
			return err
		}
	}
	definitions, models, err := c.chosen()
	if err != nil {
		return err
	}
	level, err := sandbox.Choose(ctx, c.Confine)
	if err != nil {
		return err
	}
	var found probeFindings
	var group errgroup.Group
	group.Go(func() error {
		found.Confinement = probes.Confinement(ctx, level)
		return ctx.Err()
	})
	group.Go(func() (err error) {
		found.Harnesses, err = c.checkHarnesses(ctx, a, definitions, models, level)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	switch {
	case c.Report:
		fmt.Fprint(a.stdout, probes.BugReport(fullVersion(), definitions, found.Harnesses, found.Confinement))
	case c.JSON:
		if err := a.printJSON(found); err != nil {
			return err
		}
	default:
		found.print(a.stdout)
	}
	// One ready harness is enough, unless the user named the harnesses. Then all of them must be ready.
	unready := len(lists.Filter(found.Harnesses, func(r probes.Report) bool { return r.State != probes.Ready }))
	if unready == len(definitions) || unready > 0 && len(c.Names) > 0 {
		return exitUnfavourable
	}
	return nil
}

// chosen returns the harnesses to check, and the model named for each.
func (c *probeCommand) chosen() (definitions []*harness.Definition, models []string, err error) {
	catalog, err := harness.Load(c.configFile())
	if err != nil {
		return nil, nil, err
	}
	if len(c.Names) == 0 {
		definitions = lists.Filter(catalog.All(), func(d *harness.Definition) bool { return !c.LocalOnly || d.Local() })
		return definitions, make([]string, len(definitions)), nil
	}
	for _, spec := range strings.Split(strings.Join(c.Names, ","), ",") {
		name, model, _ := strings.Cut(strings.TrimSpace(spec), ":")
		d, err := catalog.Get(name)
		if err != nil {
			return nil, nil, err
		}
		if c.LocalOnly {
			if err := d.CheckLocal(); err != nil {
				return nil, nil, err
			}
		}
		definitions = append(definitions, d)
		models = append(models, model)
	}
	return definitions, models, nil
}

func (c *probeCommand) checkHarnesses(
	ctx context.Context, a *app, definitions []*harness.Definition, models []string, level sandbox.Level,
) ([]probes.Report, error) {
	reports := probes.Harnesses(ctx, definitions, probes.Options{UseKeys: c.UseKeys})
	var calls errgroup.Group
	for i, d := range definitions {
		if models[i] != "" && reports[i].State == probes.Ready {
			if _, err := probes.CheckModel(ctx, d, models[i]); err != nil {
				reports[i].MarkRefused(err)
			}
		}
		if !c.Live || !reports[i].Callable() {
			continue
		}
		if !c.Report { // A user may copy the whole screen, and a harness's name can be private.
			fmt.Fprintf(a.stderr, "Calling %s...\n", d.Name)
		}
		calls.Go(func() (err error) {
			options := probes.LiveOptions{Level: level, Model: models[i], Timeout: c.Timeout, UseKeys: c.UseKeys}
			reports[i], err = probes.Live(ctx, d, reports[i], options)
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	return reports, ctx.Err()
}

// print does not wrap lines, so that a hint's command can be copied.
func (f probeFindings) print(w io.Writer) {
	paint := view.PainterFor(w).Paint
	styles := map[probes.State]view.Style{
		probes.Ready: view.Green, probes.Missing: view.Faint, probes.LoggedOut: view.Yellow, probes.Broken: view.Red,
	}
	width := 0
	for _, r := range f.Harnesses {
		width = max(width, len(r.Name))
	}
	for _, r := range f.Harnesses {
		prefix := fmt.Sprintf("%-*s  %s  ", width, r.Name, paint(styles[r.State], fmt.Sprintf("%-10s", r.State)))
		for _, line := range describeHarness(r) {
			fmt.Fprintln(w, prefix+plain.Line(line))
			prefix = strings.Repeat(" ", width+14)
		}
	}

	fmt.Fprintf(w, "\nConfinement: %s, as measured here\n", paint(view.Bold, string(f.Confinement.Level)))
	for _, g := range probes.Guarantees {
		mark := paint(view.Red, "no ")
		if f.Confinement.Guarantees[g.Name] {
			mark = paint(view.Green, "yes")
		}
		fmt.Fprintf(w, "  %s  %s\n", mark, g.Meaning)
	}
	for _, open := range f.Confinement.Open {
		fmt.Fprintln(w, "Still open:", open)
	}
	openTo := func(what string, gets func(probes.Report) bool) {
		if names := lists.Map(lists.Filter(f.Harnesses, gets), func(r probes.Report) string { return r.Name }); len(names) > 0 {
			fmt.Fprintf(w, "Still open: %s, to the calls of %s\n", what, plain.Line(strings.Join(names, ", ")))
		}
	}
	openTo("your keyring, with other programs' secrets", func(r probes.Report) bool { return r.Keyring })
	openTo("until you install "+sandbox.BusFilter+", the whole session bus, which can start programs outside the sandbox",
		func(r probes.Report) bool { return r.WholeBus })
	if f.Confinement.Problem != "" {
		fmt.Fprintln(w, "The self-test proved nothing:", plain.Line(f.Confinement.Problem))
	}
	if f.Confinement.Hint != "" {
		fmt.Fprintln(w, "hint:", strings.TrimSpace(plain.Text(f.Confinement.Hint)))
	}
	if waiting := f.awaitingSeatbelt(); len(waiting) > 0 {
		fmt.Fprintf(w, "hint: until \"conduct probe --live %s\" passes, runs seat these at level copy\n", strings.Join(waiting, " "))
	}
}

// describeHarness returns the lines about a harness. There is always at least one.
func describeHarness(r probes.Report) []string {
	facts := []string{r.Version}
	if r.Locality == "local" && r.State == probes.Ready {
		facts = append(facts, "local")
	}
	if r.Untested {
		facts = append(facts, "untested")
	}
	if r.Basis != "" {
		facts = append(facts, "uses "+r.Basis)
	}
	lines := []string{joinFacts(facts)}
	if len(r.Models) > 0 {
		lines = append(lines, "models: "+strings.Join(r.Models, ", "))
	}
	if call := r.Live; call != nil && call.Passed {
		facts = []string{"live call passed in " + plain.Duration(time.Duration(call.Seconds*float64(time.Second))), call.Model}
		if call.CostUSD != nil {
			facts = append(facts, fmt.Sprintf("$%.4f", *call.CostUSD))
		}
		lines = append(lines, joinFacts(facts))
	}
	if r.Hint != "" {
		lines = append(lines, "hint: "+r.Hint)
	}
	if len(lines) > 1 && lines[0] == "" {
		return lines[1:]
	}
	return lines
}

func joinFacts(facts []string) string {
	return strings.Join(lists.Filter(facts, func(fact string) bool { return fact != "" }), ", ")
}

// awaitingSeatbelt returns the ready cloud harnesses that have not yet passed a live probe under seatbelt.
func (f probeFindings) awaitingSeatbelt() (names []string) {
	for _, r := range f.Harnesses {
		if f.Confinement.Level == sandbox.Seatbelt && r.State == probes.Ready && r.Locality != "local" && !r.Seatbelt {
			names = append(names, r.Name)
		}
	}
	return names
}
