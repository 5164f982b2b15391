package review_test

import (
	"fmt"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

func TestOnlyARealFailureThatTheChangeCausesIsReproduced(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.Project.Write(repo.Files{"added.sh": "echo 'unfinished\n"})
	const doubles = `. ./price.sh; echo "got $(price 1)"; test "$(price 1)" = 2`
	cases := []struct{ line, summary string }{
		{"cat > new_test.sh <<'END'\n" + doubles + "\nEND\nsh new_test.sh", "Reproduced"},
		{"sh test.sh", "with the change, it passed"},
		{`. ./price.sh; test "$(price 1)" = 7`, "on the old side it failed"},
		{"grep -q 2 price.sh", "runs none of the project's code"},
		{"sh test.sh && test ! -f added.sh", "looks at added.sh"},
		{"cat > new_test.sh <<'END'\ntest ! -f added.sh\nEND\nsh new_test.sh", "looks at added.sh"},
		{"sed -i s/3/0/ price.sh; sh test.sh", "edits price.sh"},
		{"no-such-program", "could not start"},
		{"sh added.sh", "did not compile"},
		{"sh test.sh \x00", "could not be run"},
		{"sh test.sh; exit 1", "a review runs at most 10"},
	}
	var issues []object
	for i, c := range cases {
		issues = append(issues, object{"title": fmt.Sprint("Fault ", i), "repro": c.line})
	}
	s.script(object{"step": "review", "seat": "reviewer-1", "answer": passes(object{"critical_issues": issues})})
	r := s.review("--no-gate").want("1 naughty OFF")
	for i, c := range cases {
		wantText(t, r.Issues[i].Reproduction.Summary, c.summary)
		if r.Issues[i].Reproduced != (i == 0) {
			t.Errorf("%s: reproduced is %v", c.line, r.Issues[i].Reproduced)
		}
	}
	wantText(t, r.file("verdict.md"), "\ngot 3\n", "unchecked, reproduced")
	wantText(t, r.prompt(0, "reviewer-2", "cross-check"), "\ngot 3\n")
	wantText(t, fmt.Sprint(repo.Read(t, s.Project.Dir)["new_test.sh"]), "!price")

	off := s.review("--no-gate", "--no-commands").want("1 naughty OFF")
	wantText(t, off.file("verdict.md"), "commands are off", "!got 3", "!, reproduced")
	wantText(t, off.file("journal.jsonl"), `!"kind":"command"`)
	wantText(t, r.file("journal.jsonl"), `"kind":"command"`)
}
