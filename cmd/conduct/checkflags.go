package main

import (
	"os"
	"strings"
	"time"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// checkFlags are the flags of every protocol that runs the project's commands.
type checkFlags struct {
	CheckEnv     []string       `placeholder:"NAME" help:"Variables of your environment that the project's commands get."`
	CheckTimeout *time.Duration `placeholder:"30m" help:"The time limit of one run of a project's command."`
}

// applyChecks checks the flags, and stores them in options.
func (f checkFlags) applyChecks(options *runfolder.Options) error {
	if f.CheckTimeout != nil && *f.CheckTimeout <= 0 {
		return fault.Usage("--check-timeout takes a time above 0, not %v", *f.CheckTimeout).Hint("such as 90s or 45m")
	}
	for _, name := range f.CheckEnv {
		if name, _, hasValue := strings.Cut(name, "="); hasValue {
			return fault.Usage("--check-env takes a variable's name, so that its value is never stored").
				Hint("export %s, then use --check-env %s", name, name)
		}
		if _, set := os.LookupEnv(name); !set {
			return fault.Usage("--check-env names %q, which is not set", name).Hint("export it first")
		}
	}
	options.Checks.Env = f.CheckEnv
	setIfGiven(&options.Checks.Timeout, f.CheckTimeout)
	return nil
}
