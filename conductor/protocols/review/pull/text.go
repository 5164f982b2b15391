package pull

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/digest"
	"conduct/internal/github"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// The kinds of marker. A summary's marker has the commit that was reviewed, and a marker of issues has their [keys].
const (
	summaryMarker = "summary"
	issuesMarker  = "issues"
)

// kind returns the project's own name for a kind of marker. Each project of a repository has its own comments, so that one's
// pass does not replace another's failure.
func (t text) kind(marker string) string {
	if t.prefix == "" {
		return marker
	}
	return marker + "-" + digest.Of(t.prefix)[:12]
}

// marked renders a comment. Its first line is a marker that GitHub does not show, where no model's text can be.
func marked(kind string, words []string, doc report.Document) string {
	return fmt.Sprintf("<!-- conduct %s: %s -->\n\n%s", kind, strings.Join(words, " "), strings.TrimSpace(string(report.Markdown(doc))))
}

func readMarker(kind, body string) (words []string, ok bool) {
	rest, starts := strings.CutPrefix(body, "<!-- conduct "+kind+": ")
	inside, _, ends := strings.Cut(rest, " -->")
	if !starts || !ends {
		return nil, false
	}
	return strings.Fields(inside), true
}

// keys returns the words by which issues are known once they are posted. A new review describes a fault in other words, and
// so with another id, but it quotes the same code for the same criterion.
func keys(issues ...review.Issue) (words []string) {
	for _, issue := range issues {
		words = append(words, issue.ID)
		if cited, ok := issue.Location(); ok {
			words = append(words, digest.Of(cited.File, evidence.StripSpace(cited.Quote), issue.Criterion)[:12])
		}
	}
	return words
}

// text writes the comments about one review.
type text struct {
	// verdict and notes hold no path of this machine.
	verdict  review.Verdict
	notes    []string
	scripted bool

	repository github.Repository
	commit     string
	// prefix is the project's path within its repository.
	prefix string
}

func newText(record *runfolder.Record, repository github.Repository, commit string) (text, error) {
	paths := newMachinePaths(record)
	t := text{notes: lists.Map(record.Caveats(), paths.remove), scripted: record.Scripted, repository: repository, commit: commit}
	t.verdict.Outcome = record.End.Outcome
	err := paths.decode(record.End.Verdict, &t.verdict)
	return t, err
}

// issues returns the issues of the code in the pull request, whether or not --fix has found a patch for them.
func (t text) issues() []review.Issue {
	if t.verdict.Patched {
		return t.verdict.FirstIssues
	}
	return t.verdict.Issues
}

// labelled returns blocks as a document, which says so if no model wrote them.
func (t text) labelled(blocks ...report.Block) (doc report.Document) {
	if t.scripted {
		doc.Add(report.Notice{Tone: report.Warning, Text: runfolder.ScriptedLabel})
	}
	doc.Add(blocks...)
	return doc
}

// summary is the report. That leaves about 10,000 characters of a comment for what is added here.
func (t text) summary(isNewest bool) string {
	const maxNotes, maxNoteBytes = 6, 300
	whole := t.verdict.PullDocument()
	about := "This is conduct's review of commit " + t.commit + "."
	if !isNewest {
		about += " **The pull request has changed since.**"
	}
	doc := t.labelled(report.Prose(about))
	doc.Title = whole.Title
	if t.prefix != "" {
		doc.Add(report.Facts{{Name: "Only the folder", Value: clip(t.prefix, maxNoteBytes)}})
	}
	doc.Add(whole.Blocks...)
	notes := lists.Map(t.notes[:min(len(t.notes), maxNotes)], func(note string) report.Block {
		return report.Notice{Tone: report.Warning, Text: clip(note, maxNoteBytes)}
	})
	doc.Section("About this run", notes...)
	return marked(t.kind(summaryMarker), []string{t.commit}, doc)
}

func clip(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	return strings.ToValidUTF8(s[:maxBytes], "") + "…"
}

// review returns the text of a review and its comments. An issue that cites no line of the diff goes into the text.
func (t text) review(issues []review.Issue, diff github.Comparison) (body string, comments []github.LineComment) {
	var elsewhere []review.Issue
	for _, issue := range issues {
		cited, ok := issue.Location()
		file := path.Join(t.prefix, cited.File)
		if !ok || !diff.Shows(file, cited.Line) {
			elsewhere = append(elsewhere, issue)
			continue
		}
		doc := t.labelled(t.verdict.IssueBlocks([]review.Issue{issue})...)
		doc.Add(report.Prose("If this is wrong, reply `/conduct dismiss " + issue.ID + " reason`."))
		comments = append(comments, github.LineComment{Path: file, Line: cited.Line, Body: marked(t.kind(issuesMarker), keys(issue), doc)})
	}
	doc := t.labelled(report.Prose(fmt.Sprintf("conduct found %s in commit %s.", plain.Count(len(issues), "new issue"), t.commit)))
	doc.Section("Not on a line of the diff", append([]report.Block{t.links(elsewhere)}, t.verdict.IssueBlocks(elsewhere)...)...)
	return marked(t.kind(issuesMarker), keys(elsewhere...), doc), comments
}

// links lists the issues' lines in the commit that was reviewed, as far as they fit beside the issues.
func (t text) links(issues []review.Issue) (list report.List) {
	room := 4000
	for _, issue := range issues {
		cited, ok := issue.Location()
		if !ok {
			continue
		}
		file := url.URL{Path: path.Join(t.prefix, cited.File)}
		item := fmt.Sprintf("`%s`: <https://%s/blob/%s/%s#L%d>", issue.ID, t.repository, t.commit, file.EscapedPath(), cited.Line)
		if room -= len(item); room >= 0 {
			list = append(list, item)
		}
	}
	return list
}
