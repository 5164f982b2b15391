package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// request is a tool's arguments, as the command takes them.
type request struct {
	protocol string
	problemArgs
	spendArgs
	// flags are the protocol's own, and files the paths among them.
	flags, files []string
}

// arguments is what each tool that starts a run takes.
type arguments interface{ request() request }

type problemArgs struct {
	Problem string   `json:"problem,omitempty" jsonschema:"the matter in full: what was seen, what was expected, what was tried, which files matter"`
	File    string   `json:"file,omitempty" jsonschema:"a file of the project that holds the problem or the design"`
	Bug     string   `json:"bug,omitempty" jsonschema:"a bug file of the project, or a bug's id or number in its Reversa registry"`
	Attach  []string `json:"attach,omitempty" jsonschema:"logs or specs, as paths in the project"`
}

type spendArgs struct {
	DryRun   bool    `json:"dry_run,omitempty" jsonschema:"only say who would be seated and what it would take"`
	MaxCalls int     `json:"max_calls,omitempty" jsonschema:"pause the run at this many calls, to keep some of the user's cap for other runs"`
	MaxCost  float64 `json:"max_cost,omitempty" jsonschema:"pause the run at this cost, in dollars"`
}

type debateArgs struct {
	problemArgs
	Mode    string   `json:"mode,omitempty" jsonschema:"question (the default), diagnosis, repair or spec"`
	Rounds  *int     `json:"rounds,omitempty" jsonschema:"rounds of revision, 0 to 10; 2 by default"`
	Solvers []string `json:"solvers,omitempty" jsonschema:"2 to 12 harnesses; leave out for the user's defaults"`
	Judge   string   `json:"judge,omitempty" jsonschema:"a harness; leave out for the user's default"`
	spendArgs
}

func (a debateArgs) request() request {
	return request{"debate", a.problemArgs, a.spendArgs, slices.Concat(text("mode", a.Mode), number("rounds", a.Rounds), text("solvers", a.Solvers...), text("judge", a.Judge)), nil}
}

type debugArgs struct {
	problemArgs
	Error    string `json:"error,omitempty" jsonschema:"the exact error, as it was printed"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Fix      bool   `json:"fix,omitempty" jsonschema:"also write a test and a fix, as a patch that is not applied"`
	spendArgs
}

func (a debugArgs) request() request {
	return request{"debug", a.problemArgs, a.spendArgs, slices.Concat(text("error", a.Error), text("expected", a.Expected), text("actual", a.Actual), on("fix", a.Fix)), nil}
}

type verifyArgs struct {
	problemArgs
	Rounds    *int `json:"rounds,omitempty" jsonschema:"the most rounds, 1 to 50; each is 2 or 3 calls"`
	MinRounds *int `json:"min_rounds,omitempty" jsonschema:"no consensus before this round; from 3 it is audited"`
	spendArgs
}

func (a verifyArgs) request() request {
	return request{"verify", a.problemArgs, a.spendArgs, slices.Concat(number("rounds", a.Rounds), number("min-rounds", a.MinRounds)), nil}
}

type reviewArgs struct {
	Base   string `json:"base,omitempty" jsonschema:"review this branch against its merge base with that one"`
	Commit string `json:"commit,omitempty" jsonschema:"review one commit"`
	Staged bool   `json:"staged,omitempty" jsonschema:"review the index"`
	Spec   string `json:"spec,omitempty" jsonschema:"a file of the project that says what the change must do"`
	Fix    bool   `json:"fix,omitempty" jsonschema:"also fix what is found, as a patch that is not applied"`
	spendArgs
}

func (a reviewArgs) request() request {
	flags := slices.Concat(text("base", a.Base), text("commit", a.Commit), on("staged", a.Staged), text("spec", a.Spec), on("fix", a.Fix))
	return request{"review", problemArgs{}, a.spendArgs, flags, []string{a.Spec}}
}

// text joins a flag to its value in one argument, so that no value can pass for another flag.
func text(flag string, values ...string) []string {
	if value := strings.Join(values, ","); value != "" {
		return []string{"--" + flag + "=" + value}
	}
	return nil
}

func number(flag string, n *int) []string {
	if n == nil {
		return nil
	}
	return text(flag, fmt.Sprint(*n))
}

func on(flag string, set bool) []string {
	if !set {
		return nil
	}
	return []string{"--" + flag}
}

// inputSchema gives each argument one type. A list of types with "null" is more than some vendors' APIs take.
func inputSchema[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	for _, property := range schema.Properties {
		if n := len(property.Types); n > 0 {
			property.Type, property.Types = property.Types[n-1], nil
		}
	}
	return schema
}
