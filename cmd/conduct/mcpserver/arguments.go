package mcpserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"conduct/conductor"
)

// Arguments is the input of a tool that starts a run: a struct with json and jsonschema tags.
type Arguments interface {
	// Request converts the arguments to those of the protocol's command.
	Request() Request
}

// Request is a tool's arguments, in the form that the protocol's command takes them.
type Request struct {
	ProblemArgs
	SpendArgs
	// Flags are the protocol's own flags. Make them with [TextFlag], [IntFlag] and [BoolFlag].
	Flags []string
	// Files must list every path in Flags, so that the server can refuse a file that the caller may not send.
	Files []string
	// Seats holds the harnesses that the caller named, by the name of their role.
	Seats map[string][]string
	// Since names an earlier run to continue from. The server checks it, and passes it as --since.
	Since string
}

// seatFlags returns r.Seats as flags of the protocol's command.
func (r Request) seatFlags(protocol conductor.Protocol) ([]string, error) {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(r.Seats)) {
		i := slices.IndexFunc(protocol.Roles, func(role conductor.Role) bool { return role.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no role %q", protocol.Name, name)
		}
		flags = append(flags, TextFlag(protocol.Roles[i].Flag, strings.Join(r.Seats[name], ","))...)
	}
	return flags, nil
}

// ProblemArgs are the arguments that say what a run is about.
type ProblemArgs struct {
	Problem string   `json:"problem,omitempty" jsonschema:"the whole problem: what was seen, expected and tried, and which files matter"`
	File    string   `json:"file,omitempty" jsonschema:"a file of the project that holds the problem or the design"`
	Bug     string   `json:"bug,omitempty" jsonschema:"a bug file of the project, or a bug's id or number in its Reversa registry"`
	Issue   int      `json:"issue,omitempty" jsonschema:"the number of a GitHub issue of the project, whose thread becomes the problem"`
	Attach  []string `json:"attach,omitempty" jsonschema:"logs or specs, as paths in the project"`
	FromRun string   `json:"from_run,omitempty" jsonschema:"a finished run to go on from, or 'last'; the seats get its problem and verdict"`
}

// SpendArgs are the arguments that limit what a run spends. Every tool that starts a run has them.
type SpendArgs struct {
	DryRun   bool    `json:"dry_run,omitempty" jsonschema:"only say who would be seated and what it would take"`
	MaxCalls int     `json:"max_calls,omitempty" jsonschema:"pause the run at this many calls, to keep some of the user's cap for other runs"`
	MaxCost  float64 `json:"max_cost,omitempty" jsonschema:"pause the run at this cost, in dollars"`
	Effort   string  `json:"effort,omitempty" jsonschema:"how hard the models think: low, medium, high or max; higher costs more"`
}

// TextFlag returns a flag with its value, or nothing for "". They are one argument, so that a value is never read as
// another flag.
func TextFlag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{"--" + name + "=" + value}
}

// IntFlag returns a flag with its value, or nothing for nil.
func IntFlag(name string, value *int) []string {
	if value == nil {
		return nil
	}
	return TextFlag(name, fmt.Sprint(*value))
}

// BoolFlag returns the flag if it is set.
func BoolFlag(name string, set bool) []string {
	if !set {
		return nil
	}
	return []string{"--" + name}
}

// inputSchema returns a schema in which each argument has one type. Some vendors' APIs reject a list of types with "null".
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
