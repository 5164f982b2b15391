package harness

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduct/harness/answer"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// FlagCheck is the table "flag_check" of a definition.
type FlagCheck struct {
	// Errors match what the CLI prints if it does not accept its arguments. Without them, nothing is checked.
	Errors []string `toml:"errors"`
	// Tested is a version that is known to accept the arguments, and so needs no check.
	Tested string `toml:"tested"`
}

// dropInheritedFlagCheck is called before each table is decoded onto d. The check starts the definition's command, and
// conduct cannot know whether a user's own arguments are safe for that: they may name a wrapper, or hold a prompt.
func (d *Definition) dropInheritedFlagCheck(l *layer, name string) {
	for _, key := range l.meta.Keys() {
		last := key[len(key)-1]
		if !l.builtIn && len(key) > 2 && key[0] == "harness" && key[1] == name && (last == "command" || strings.HasSuffix(last, "args")) {
			d.FlagCheck = FlagCheck{}
		}
	}
}

// RefusedFlags returns what the CLI, whose version is given, says against the definition's arguments. It returns "" if
// the CLI accepts them, or if that cannot be found out.
//
// A CLI's help does not list every flag. So it is started with the arguments of a real call and an empty prompt. It has
// no login and no key, and no network at a level that can close it.
func (d *Definition) RefusedFlags(ctx context.Context, version string) string {
	if len(d.FlagCheck.Errors) == 0 || version != "" && version == d.FlagCheck.Tested {
		return ""
	}
	catalog, err := d.catalog.With("the flag check", fmt.Sprintf("[harness.%s]\nisolated = true\nlocality = 'local'\npass_env = []", d.Name))
	if err != nil {
		return ""
	}
	offline, err := catalog.Get(d.Name)
	if err != nil {
		return ""
	}
	// Between them, these two calls use every flag of the definition.
	reading := Call{Model: "model", Schema: answer.SchemaFor[struct{}]()}
	writing := reading
	writing.Policy.DirWritable = true
	writing.Effort = d.EffortFor(HighEffort)
	writing.Images = []Image{{Path: "image.png", Data: []byte("\x89PNG\r\n\x1a\n")}}
	writing.Tool = Tool{Path: "true", Names: []string{"run"}}
	refusals := make([]string, 2)
	var checks sync.WaitGroup
	for i, call := range []Call{reading, writing} {
		checks.Go(func() {
			var args []string
			result, err := offline.check(ctx, call, func(l *launch) []string {
				args = l.arguments()
				return args
			})
			if err == nil && !result.Passed {
				refusals[i] = d.describeRefusal(result.Stderr+"\n"+result.Stdout, args)
			}
		})
	}
	checks.Wait()
	return plain.Truncate(cmp.Or(refusals...), 200)
}

// describeRefusal returns the line of output that refuses args, or "". A CLI may print only its help, which starts with
// its command. Then the flags that the help lacks are the likely reason.
func (d *Definition) describeRefusal(output string, args []string) string {
	line, found := findPattern(d.FlagCheck.Errors, output)
	if !found {
		return ""
	}
	listed := regexp.MustCompile(`--[\w-]+`).FindAllString(output, -1)
	flags := lists.Filter(args, func(arg string) bool { return strings.HasPrefix(arg, "--") })
	absent := lists.Filter(flags, func(flag string) bool { return !slices.Contains(listed, flag) })
	if strings.HasPrefix(strings.TrimSpace(line), args[0]+" ") && len(absent) > 0 {
		return "its help lacks " + strings.Join(absent, ", ")
	}
	return line
}
