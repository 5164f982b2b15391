package review

import (
	"fmt"
	"strings"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxShownPatch is the size in bytes up to which report.html includes a patch.
const maxShownPatch = 256 << 10

func outcome(run *conductor.Run, v Verdict, patch []byte) conductor.Outcome {
	o := conductor.Outcome{Name: v.Outcome, Reason: v.Why(), Favourable: v.Outcome == Nice, Verdict: v, Report: v.Document(run.Withheld)}
	if v.Patched {
		o.Next = append(o.Next, "conduct apply "+run.ID)
		if len(patch) <= maxShownPatch {
			diff := report.Code{Language: "diff", Text: string(patch)}
			o.Report.Add(report.Collapsed{Summary: "What " + runfolder.PatchFile + " does to it", Blocks: []report.Block{diff}})
		}
	}
	if v.Outcome == Naughty || v.Outcome == Escalated {
		if !v.Patched {
			o.Next = append(o.Next, "conduct fix --from-run "+run.ID)
		}
		o.Next = append(o.Next, "conduct debug --from-run "+run.ID)
	}
	if v.Gate == GatePass && !o.Favourable {
		o.Last = append(o.Last, report.Prose("The tests are enough, but the change is not ready to ship: "+o.Reason+"."))
	}
	if v.Gate != GateOff {
		o.Last = append(o.Last, report.Prose("Test gate: "+v.Gate))
	}
	return o
}

// Why returns the reason for the outcome, as a phrase.
func (v Verdict) Why() string {
	var causes []string
	if failed := len(lists.Filter(v.Reviewers, Opinion.isFail)); failed > 0 {
		issues := plain.Count(len(v.Issues), "issue")
		causes = append(causes, fmt.Sprintf("%d of %d reviewers failed the change, with %s", failed, len(v.Reviewers), issues))
	} else if len(v.Issues) > 0 {
		causes = append(causes, "an earlier review has left "+plain.Count(len(v.Issues), "open issue"))
	}
	if v.Reason != "" {
		causes = append(causes, v.Reason)
	} else if len(v.NotReviewed) > 0 {
		causes = append(causes, plain.Count(len(v.NotReviewed), "changed file")+" could not be reviewed")
	}
	switch {
	case v.Outcome == Fixed:
		return "the change passes only with " + runfolder.PatchFile + " applied"
	case v.Dispute != nil:
		return strings.Join(causes, ", and ") + ", and the fixer disputes what was found"
	case v.Outcome == Escalated:
		return fmt.Sprintf("after %d fixes, %s", v.FixRounds, strings.Join(causes, ", and "))
	case len(causes) > 0:
		return strings.Join(causes, ", and ")
	case v.Gate == GateOff:
		return "every reviewer passed the change"
	case len(v.Checks) == 0:
		return "every reviewer passed the change, and its risk asks for no test"
	}
	return "every reviewer passed the change, and the checks cover its risk"
}
