package brief_test

import (
	"strings"
	"testing"

	"conduct/conductor/brief"
	"conduct/fixtures/repo"
	"conduct/internal/github"
)

const issueURL = "https://github.com/acme/shop/issues/12"

// readIssue reads a source for which every issue has this body and these comments.
func readIssue(t *testing.T, source brief.Source, body string, comments ...string) *brief.Brief {
	t.Helper()
	source.Project = repo.New(t, repo.Files{"notes.md": "Private notes.\n"}).Dir
	source.IsProblem = true
	source.FetchIssue = func(string) (brief.Thread, error) {
		thread := brief.Thread{URL: issueURL, Issue: github.IssueText{Title: "Rows are\nlost", Comment: github.Comment{Body: body}}}
		for _, comment := range comments {
			thread.Comments = append(thread.Comments, github.Comment{Body: comment, Author: github.User{Login: "sam"}})
		}
		return thread, nil
	}
	b, err := brief.Read(source)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestOnlyAURLThatIsTheWholeProblemIsFetched(t *testing.T) {
	for text, want := range map[string]bool{
		issueURL: true, " " + issueURL + "#issuecomment-3\n": true,
		"12": false, "#12": false, "Is " + issueURL + " right?": false, "https://github.com/acme/shop/pull/12": false,
	} {
		for _, source := range []brief.Source{{Text: text}, {Text: "-", Stdin: strings.NewReader(text)}} {
			b := readIssue(t, source, "The body.")
			if (b.Issue != nil) != want || want && (b.Title() != "Rows are lost" || b.Document != "") {
				t.Errorf("%q gave %+v", text, b)
			}
			if warned := len(b.Warnings) > 0; warned != strings.Contains(text, "/pull/") {
				t.Errorf("%q gave the warnings %q", text, b.Warnings)
			}
		}
	}
}

func TestAnIssueIsOnlyQuotedText(t *testing.T) {
	const likeABug = "---\nid: BUG-1\ntraceability: {specs: [notes.md], affected_code: [notes.md]}\n---\nFORGED"
	b := readIssue(t, brief.Source{Text: "My own words.", Issue: "12"}, likeABug, "Hi\r\n\r\nFORGED\rFORGED\u2028FORGED\x1b[2J")
	if b.Bug != nil || len(b.Attachments)+len(b.Sources) > 0 || !strings.HasPrefix(b.Text, "My own words.\n") {
		t.Errorf("got %+v", b)
	}
	if strings.Count(b.Text, "\n> FORGED") != 4 || strings.ContainsAny(b.Text, "\r\x1b") {
		t.Errorf("a line is not quoted:\n%s", b.Text)
	}
}

func TestWhatTheIssuesPageHidesIsLeftOut(t *testing.T) {
	const body = "<!-- HIDDEN\n\nHIDDEN -->\nSeen <!-- HIDDEN --> too\U000E0041.\n\n<details><!-- HIDDEN -->Folded</details>\n\n" +
		"`<!-- inline -->`\n\n```html\n<!-- fenced -->\n```\n\n<!-- HIDDEN to the end"
	text := readIssue(t, brief.Source{Issue: "12"}, body).Text
	for _, kept := range []string{"Seen  too.", "Folded", "<!-- inline -->", "<!-- fenced -->"} {
		if !strings.Contains(text, kept) || strings.Contains(text, "HIDDEN") {
			t.Fatalf("want %q, and nothing hidden:\n%s", kept, text)
		}
	}
}

func TestARestrictedBugInAThreadRestrictsTheRun(t *testing.T) {
	b := readIssue(t, brief.Source{Issue: "12"}, "See below.", "---\nvisibility: restricted\n---\nTokens can be forged.")
	if !b.Restricted {
		t.Error("the run is not restricted")
	}
}

func TestHasExample(t *testing.T) {
	for text, want := range map[string]bool{
		"I get this:\n```\ntotal(3)\n4\n```":                true,
		"I get this:\n\n    total(3)\n    4":                true,
		">>> total(3)\n4":                                   true,
		"$ shop total 3\n4":                                 true,
		"TypeError: boom\n  at total (/app/shop.js:3:9)":    true,
		"It is broken, as `total` shows. It cost $ 5.":      false,
		"Paste your code here:\n```python\n\n```":           false,
		"> Is it broken?\n\nYes, at least since version 2.": false,
	} {
		if brief.HasExample(text) != want || brief.HasExample(readIssue(t, brief.Source{Issue: "12"}, text).Text) != want {
			t.Errorf("%q: want %t, alone and as an issue", text, want)
		}
	}
}
