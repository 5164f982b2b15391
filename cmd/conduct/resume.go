package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/conductor"
	"conduct/conductor/protocols/verify"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

type resumeCommand struct {
	runArgument
	RetryFailed bool     `xor:"decision" help:"Repeat the failed calls of the step at which the run stopped."`
	Continue    bool     `xor:"decision" help:"Continue with the answers so far, although some are missing."`
	Pick        string   `xor:"decision" placeholder:"SEAT" help:"Choose the winner yourself, if the judges could not."`
	MoreRounds  *int     `xor:"decision" placeholder:"N" help:"Add rounds to a finished debate, or to a verify run that used all its rounds."`
	Cancel      bool     `xor:"decision" help:"End the run permanently, even if it is running. Its answers are kept."`
	Note        []string `sep:"none" placeholder:"TEXT" help:"A fact or a decision that every later call gets."`
	Decide      []string `sep:"none" placeholder:"ID=TEXT" help:"Decide an item that verify has left to a person, and continue."`
	seatFlags   `group:"Give seats to other harnesses"`
	Confine     string `default:"auto" choices:"levels" placeholder:"LEVEL" help:"For a run that somebody else started: ${choices}."`
	driveFlags
}

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	decision, err := c.decision()
	if err != nil {
		return err
	}
	runner, err := c.openRun(ctx)
	if err != nil {
		return err
	}
	if runner.Record().Foreign() {
		runner.Options.Config = "" // A file of harnesses names programs to run, so only this user may choose one.
	}
	runner.Options = c.processOptions(runner.Options)
	a.redactIfRestricted(runner.Record().Brief, runner.Options.Config)
	if err = c.getConsent(ctx, a, runner, decision); err == nil {
		err = runner.Decide(ctx, decision)
	}
	if err != nil {
		_ = runner.Close()
		return showable(err) // It says why the flags do not fit the state of the run.
	}
	err = c.drive(ctx, a, runner)
	if c.Cancel && errors.Is(err, exitUnfavourable) {
		return nil // The user asked to cancel, and that succeeded.
	}
	return err
}

func (c *resumeCommand) decision() (runfolder.Decision, error) {
	decision := runfolder.Decision{
		Retry: c.RetryFailed, Continue: c.Continue, Pick: c.Pick, Cancel: c.Cancel, Seats: c.givenSeats(), Caps: c.caps(),
		Fallbacks: c.Fallback,
	}
	if c.MoreRounds != nil && (*c.MoreRounds < 1 || *c.MoreRounds > 10) {
		return decision, fault.Usage("--more-rounds takes 1 to 10, not %d", *c.MoreRounds)
	}
	setIfGiven(&decision.MoreRounds, c.MoreRounds)
	for _, note := range lists.Map(c.Note, strings.TrimSpace) {
		if note == "" || note == "-" {
			return decision, fault.Usage("--note is empty").Hint("give its text in quotes")
		}
		decision.Notes = lists.AppendNew(decision.Notes, note)
	}
	for _, given := range c.Decide {
		id, text, _ := strings.Cut(given, "=")
		item := runfolder.ItemDecision{ID: strings.TrimSpace(id), Text: strings.TrimSpace(text)}
		if item.ID == "" || item.Text == "" || item.Text == verify.DecisionPlaceholder {
			return decision, fault.Usage("--decide takes an item's id and your decision").Hint(`such as --decide "C2=One replica is enough"`)
		}
		decision.Items = append(decision.Items, item)
	}
	if len(decision.Items) > 0 && (c.Cancel || c.Continue || c.RetryFailed || c.Pick != "") {
		return decision, fault.Usage("--decide is for a finished run, and the other flag for a paused one").Hint("leave one out")
	}
	return decision, nil
}

// openRun locks the run. With --cancel, it first stops the process that is running it.
func (c *resumeCommand) openRun(ctx context.Context) (*conductor.Runner, error) {
	dir, err := c.folder(ctx, c.projectFlag)
	if err != nil {
		return nil, err
	}
	if err := refuseTrial(dir); err != nil {
		return nil, err
	}
	if c.Cancel {
		if err := runfolder.Stop(ctx, dir); err != nil {
			return nil, err
		}
	}
	return conductor.Open(dir, resumableProtocols()...)
}

// seatFlags has a flag for each role of each protocol. A flag's harnesses are assigned in turn to the run's seats.
type seatFlags struct {
	kong.Plugins
	// specs holds, by flag name, the list that kong fills.
	specs map[string]*[]string
}

func newSeatFlags() seatFlags {
	var names []string
	usedBy := map[string][]string{}
	for _, protocol := range resumableProtocols() {
		for _, role := range protocol.Roles {
			names = lists.AppendNew(names, role.Flag)
			usedBy[role.Flag] = lists.AppendNew(usedBy[role.Flag], protocol.Name)
		}
	}
	flags := seatFlags{specs: map[string]*[]string{}}
	for _, name := range names {
		// kong reads flags only from struct tags, so each flag is the one field of a struct type that is made here.
		tag := fmt.Sprintf(`name:%q placeholder:"SEAT" help:"In %s."`, name, orList(usedBy[name]))
		field := reflect.StructField{Name: "Specs", Type: reflect.TypeFor[[]string](), Tag: reflect.StructTag(tag)}
		holder := reflect.New(reflect.StructOf([]reflect.StructField{field}))
		flags.Plugins = append(flags.Plugins, holder.Interface())
		flags.specs[name] = holder.Elem().Field(0).Addr().Interface().(*[]string)
	}
	return flags
}

// givenSeats returns the harnesses of each flag that was given, by the flag's name.
func (f seatFlags) givenSeats() map[string][]string {
	given := map[string][]string{}
	for name, specs := range f.specs {
		if len(*specs) > 0 {
			given[name] = *specs
		}
	}
	return given
}
