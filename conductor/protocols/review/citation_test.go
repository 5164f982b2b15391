package review_test

import (
	"testing"

	"conduct/fixtures/repo"
)

func TestACitedRemovedLineStaysThereWhenItsTextIsAddedFurtherDown(t *testing.T) {
	t.Parallel()
	const guard, rest = "check the user first\n", "a\nb\nc\nd\ne\nf\ng\nh\n"
	s := newFixture(t, repo.Files{"steps.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n" + guard + rest})
	s.Project.Write(repo.Files{"steps.txt": rest + guard})
	s.script(object{"step": "review", "answer": fails("Checked too late", cite("steps.txt", 10, guard))})
	wantText(t, s.review().file("verdict.md"), "A removed line", "steps.txt:1")
}
