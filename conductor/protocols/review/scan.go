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
	"conduct/internal/lists"
	"conduct/internal/plain"
)

var (
	issueRule = sarif.Rule{
		ID:      "critical-issue",
		Summary: "A reviewer found a fault that must be fixed before the change ships",
		Help:    "A model wrote this finding. A warning is one whose citation conduct could not find in the code.",
	}
	checkRule = sarif.Rule{
		ID:      "failed-check",
		Summary: "One of the project's checks fails",
		Help:    "conduct ran the check on a copy of the change. The run's verdict.md has its output.",
	}
	gateRule = sarif.Rule{
		ID:      "not-proven",
		Summary: "The project's checks do not prove the change",
		Help:    "A check could not run, or the tests that ran prove too little for the change's risk.",
	}
	unreviewedRule = sarif.Rule{ID: "not-reviewed", Summary: "A changed file was not reviewed", Help: unreviewedNextStep}
)

// Scan says where to write a review's findings as SARIF. It is stored in run.json, so a resumed run writes them too.
type Scan struct {
	File string `json:"file"`
	// Prefix is the project's path within its repository.
	Prefix string `json:"prefix"`
	// Version is the version of conduct.
	Version string `json:"version"`
}

// NewScan checks that the file can be written, so that a wrong path is refused before anything is spent.
func NewScan(ctx context.Context, project, file, version string) (*Scan, error) {
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, fmt.Errorf("resolving the path of --sarif: %w", err)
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

// Write writes what was found in the original change, because code scanning shows its alerts on that code.
func (s Scan) Write(v Verdict) error {
	log, err := sarif.Encode(s.Version, s.findings(v))
	if err != nil {
		return fmt.Errorf("encoding the SARIF file: %w", err)
	}
	if err := renameio.WriteFile(s.File, log, 0o666); err != nil {
		return fmt.Errorf("writing the SARIF file: %w", err)
	}
	return nil
}

func (s Scan) findings(v Verdict) []sarif.Finding {
	anchor := []sarif.Location{{Path: path.Join(s.Prefix, v.Anchor.Path), Line: v.Anchor.Line}}
	var findings []sarif.Finding
	for _, issue := range v.FirstIssues {
		message := fmt.Sprintf("%s (%s)\n\n%s", issue.Title, issue.describeFinders(len(v.Reviewers)), issue.Detail)
		message += fmt.Sprintf("\n\nIssue %s: %s.", issue.ID, issue.describeState())
		for _, c := range issue.citations() {
			if c.Command != nil {
				message += "\n\n" + c.String()
			}
		}
		f := sarif.Finding{Rule: issueRule, Identity: issue.Title, Message: plain.Text(message)}
		if c, ok := issue.Location(); ok {
			// A model describes the same defect differently in each run, but it quotes the same code.
			f.Identity = strings.Join(strings.Fields(c.Quote), "")
			f.Locations = lists.Map(lists.Filter(issue.citations(), evidence.Citation.FoundInFile), s.location)
		} else {
			f.Locations = anchor
			f.Warning = true
		}
		findings = append(findings, f)
	}
	for _, c := range v.FirstChecks {
		findings = append(findings, sarif.Finding{Rule: checkRule, Message: c.String(), Locations: anchor, Identity: c.Line})
	}
	for _, f := range v.NotReviewed {
		file := []sarif.Location{{Path: path.Join(s.Prefix, f.Path)}}
		message := "Not reviewed: " + f.Reason + "."
		findings = append(findings, sarif.Finding{Rule: unreviewedRule, Warning: true, Message: message, Locations: file})
	}
	if (v.Gate == GateNotSufficient || v.Gate == GateDegraded) && v.Anchor.Path != "" {
		message := plain.Text(fmt.Sprintf("Not ready to ship: %s.\n\n%s", v.Reason, v.NextStep))
		findings = append(findings, sarif.Finding{Rule: gateRule, Warning: true, Message: message, Locations: anchor})
	}
	return findings
}

func (s Scan) location(c evidence.Citation) sarif.Location {
	return sarif.Location{
		Path:    path.Join(s.Prefix, c.File),
		Line:    c.Line,
		EndLine: lastLine(c),
		Width:   lastLineWidth(c),
		Note:    plain.Line(c.Note),
	}
}

// lastLineWidth returns the length of the last cited line in UTF-16 code units, or 0 if the excerpt lacks that line.
func lastLineWidth(c evidence.Citation) int {
	lines := strings.Split(c.Excerpt, "\n")
	if i := lastLine(c) - c.ExcerptLine; i >= 0 && i < len(lines) {
		return len(utf16.Encode([]rune(lines[i])))
	}
	return 0
}
