package conductor

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// DryRun reports whether the plan will only be shown. There is then no copy, so Check and Environment must not be called.
func (p *Plan) DryRun() bool { return p.request.DryRun }

// Attach adds evidence that conduct gathered to the brief, where every seat reads it. An empty text adds nothing.
func (p *Plan) Attach(name, text string) {
	for slices.ContainsFunc(p.Brief.Attachments, func(a brief.Attachment) bool { return strings.EqualFold(a.Name, name) }) {
		name = "conduct-" + name
	}
	if strings.TrimSpace(text) != "" {
		p.gathered = true
		p.Brief.Attachments = append(p.Brief.Attachments, brief.Attachment{Name: name, Kind: brief.KindEvidence, Data: []byte(text)})
	}
}

// Check runs one of the user's commands before consent, so that the plan can show its result. Only one may run at a time.
func (p *Plan) Check(ctx context.Context, c Command) (runs runfolder.Runs, err error) {
	shared, err := p.awaitCopy()
	if err != nil {
		return nil, err
	}
	started := time.Now()
	options := c.throwawayOptions(p.Level)
	options.KeptBuilds = keptBuilds(ctx, p.work, p.privacy(), shared)
	err = p.work.WithThrowaway(ctx, shared, options, func(throwaway *snapshot.Throwaway) error {
		runs, err = c.RunIn(ctx, throwaway, p.privacy().policy(shared, p.Level, nil), p.Options.Checks)
		return err
	})
	p.PlanChecks = append(p.PlanChecks, runfolder.Span{Started: started, Finished: time.Now()})
	return runs, err
}

// Environment describes the operating system, and the version of each toolchain that the project uses. The toolchains
// are run inside the copy, so that a version manager picks the project's version.
func (p *Plan) Environment(ctx context.Context) (string, error) {
	shared, err := p.awaitCopy()
	if err != nil {
		return "", err
	}
	scratch, removeScratch, err := p.work.TempDir("versions-")
	if err != nil {
		return "", err
	}
	defer removeScratch()
	policy := p.privacy().policy(shared, p.Level, nil)
	policy.NoNetwork = true
	policy.Scratch = scratch
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var out strings.Builder
	line := strings.Join(append([]string{"uname -sr"}, checks.VersionLines(os.DirFS(shared.Dir))...), "; ")
	// A toolchain that is missing or slow is left out of the description, and is no reason to stop.
	_, _ = sandbox.Run(limited, policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", line}, Env: sandbox.BaseEnv(), Stdout: &out})
	cpus := plain.Count(runtime.NumCPU(), "CPU")
	return fmt.Sprintf("%s/%s, %s\n%s", runtime.GOOS, runtime.GOARCH, cpus, plain.Text(out.String())), ctx.Err()
}
