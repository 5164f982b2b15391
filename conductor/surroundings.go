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
	"conduct/internal/plain"
	"conduct/sandbox"
)

// Attach adds evidence that conduct gathered to the brief, where every seat reads it. An empty text adds nothing.
func (p *Plan) Attach(name, text string) {
	for slices.ContainsFunc(p.Brief.Attachments, func(a brief.Attachment) bool { return strings.EqualFold(a.Name, name) }) {
		name = "conduct-" + name
	}
	if strings.TrimSpace(text) != "" {
		p.Brief.Attachments = append(p.Brief.Attachments, brief.Attachment{Name: name, Kind: brief.KindEvidence, Data: []byte(text)})
	}
}

// DryRun reports whether the plan is only to be shown. There is then no copy to run anything in.
func (p *Plan) DryRun() bool { return p.request.DryRun }

// Environment names the operating system, and the version of each toolchain that the project uses. The
// toolchains are asked inside the copy, where a version manager finds the project's choice.
func (p *Plan) Environment(ctx context.Context) (string, error) {
	shared, err := p.copy()
	if err != nil {
		return "", err
	}
	policy := p.policy(shared)
	policy.NoNetwork = true
	if policy.Scratch, err = os.MkdirTemp(p.work.scratch(), "versions-"); err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var out strings.Builder
	line := strings.Join(append([]string{"uname -sr"}, checks.VersionLines(os.DirFS(shared.Dir))...), "; ")
	// A toolchain that is missing or slow leaves a gap in the answer, and is no reason to stop.
	_, _ = sandbox.Run(limited, policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", line}, Env: sandbox.BaseEnv(), Stdout: &out})
	return fmt.Sprintf("%s/%s, %s\n%s", runtime.GOOS, runtime.GOARCH, plain.Count(runtime.NumCPU(), "CPU"), plain.Text(out.String())), ctx.Err()
}
