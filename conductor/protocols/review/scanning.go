package review

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/sarif"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
)

var (
	issueRule = sarif.Rule{ID: "critical-issue", Summary: "A reviewer found a fault that must be mended before the change ships",
		Help: "A model wrote this finding. A warning is one whose citation conduct could not find in the code."}
	checkRule = sarif.Rule{ID: "failed-check", Summary: "One of the project's checks fails",
		Help: "conduct ran the check on a copy of the change. The run's verdict.md has its output."}
	gateRule = sarif.Rule{ID: "not-proven", Summary: "The project's checks do not prove the change",
		Help: "A check could not run, or the tests that ran prove too little for the change's risk."}
	unreviewedRule = sarif.Rule{ID: "not-reviewed", Summary: "A changed file was not reviewed", Help: nextForUnreviewed}
)

// Scan says where a review's findings go as SARIF. It is part of the run, so a resumed run writes them too.
type Scan struct {
	File string `json:"file"`
	// Prefix is the project's path within its repository, and Version conduct's own.
	Prefix  string `json:"prefix"`
	Version string `json:"version"`
}

// NewScan refuses a file that could not be written, before anything is spent.
func NewScan(ctx context.Context, project, file, version string) (*Scan, error) {
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(absolute); err == nil && !info.Mode().IsRegular() {
		return nil, fault.Usage("--sarif %s is not an ordinary file", file).Hint("name a file")
	}
	if err := unix.Access(filepath.Dir(absolute), unix.W_OK|unix.X_OK); err != nil {
		return nil, fault.Usage("--sarif %s cannot be written: %w", file, err).Hint("make its folder, or name another")
	}
	prefix, _ := git.Repo{Dir: project}.Line(ctx, "rev-parse", "--show-prefix")
	return &Scan{File: absolute, Prefix: prefix, Version: version}, nil
}

// Write writes what was found in the change as it came, since that is the code that alerts are shown on.
func (s Scan) Write(v Verdict) error {
	log, err := sarif.Encode(s.Version, v.findings(s.Prefix))
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.File, log, 0o666)
}

func (v Verdict) findings(prefix string) []sarif.Finding {
	anchor := []sarif.Place{{Path: path.Join(prefix, v.Anchor.Path), Line: v.Anchor.Line}}
	var findings []sarif.Finding
	for _, issue := range v.FirstIssues {
		f := sarif.Finding{Rule: issueRule, Identity: issue.Title,
			Message: plain.Text(fmt.Sprintf("%s (%s)\n\n%s", issue.Title, issue.finders(len(v.Reviewers)), issue.Detail))}
		for _, c := range issue.citations() {
			if c.Holds() {
				f.Places = append(f.Places, sarif.Place{Path: path.Join(prefix, c.File), Line: c.Line, EndLine: lastLine(c), Width: lastWidth(c), Note: plain.Line(c.Note)})
			}
		}
		// A model words a fault anew in each run, but quotes the same code.
		if c, ok := issue.place(); ok {
			f.Identity = strings.Join(strings.Fields(c.Quote), "")
		} else {
			f.Places, f.Warning = anchor, true
		}
		findings = append(findings, f)
	}
	for _, c := range v.FirstChecks {
		findings = append(findings, sarif.Finding{Rule: checkRule, Message: c.String(), Places: anchor, Identity: c.Line})
	}
	for _, f := range v.NotReviewed {
		findings = append(findings, sarif.Finding{Rule: unreviewedRule, Warning: true, Message: "Not reviewed: " + f.Reason + ".",
			Places: []sarif.Place{{Path: path.Join(prefix, f.Path)}}})
	}
	if (v.Gate == GateNotSufficient || v.Gate == GateDegraded) && v.Anchor.Path != "" {
		findings = append(findings, sarif.Finding{Rule: gateRule, Warning: true, Places: anchor,
			Message: plain.Text(fmt.Sprintf("Not ready to ship: %s.\n\n%s", v.Reason, v.NextStep))})
	}
	return findings
}

func lastWidth(c evidence.Citation) int {
	lines := strings.Split(c.Excerpt, "\n")
	if i := lastLine(c) - c.ExcerptLine; i >= 0 && i < len(lines) {
		return len(utf16.Encode([]rune(lines[i])))
	}
	return 0
}
