package fix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/proof"
	"conduct/internal/lists"
)

// patch is one try of a fixer at the fix.
type patch struct {
	author  *fixer
	try     int
	summary string
	// data is the patch as the fixer wrote it, with its author's test. code is the same without that test.
	data []byte
	code string
	fix  *proof.Fix
	// provedWith is the author of the test in fix. It is the patch's author, unless that test was withdrawn.
	provedWith *fixer
	// rejection is nil while the patch has passed its proof and no review has failed it. A rival's test never sets it.
	rejection    *proof.Rejection
	failedReview bool
}

// crossing is the code of a patch, and the author of a test.
type crossing struct {
	code   string
	tester *fixer
}

// labelWith names a stage in which another fixer's test runs on the patch.
func (p *patch) labelWith(how string, tester *fixer) proof.Label {
	own := p.author.label("fix", p.try)
	return proof.Label{
		Key:   fmt.Sprintf("%s/%s/%s", own.Key, strings.ReplaceAll(how, " ", "-"), tester.name),
		Title: fmt.Sprintf("%s, %s the test of %s", own.Title, how, tester.name),
	}
}

// size returns the number of lines that the code adds or removes.
func (p *patch) size() (lines int) {
	inHunk := false
	for line := range strings.Lines(p.code) {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		if inHunk && (line[0] == '+' || line[0] == '-') {
			lines++
		}
	}
	return lines
}

// addPatch puts a patch through the proof with its author's own test.
func (c *contest) addPatch(ctx context.Context, f *fixer, try int, summary string, data []byte) (err error) {
	p := &patch{author: f, provedWith: f, try: try, summary: summary, data: data}
	p.fix, err = c.proof.Green(ctx, f.label("fix", try), f.test, data)
	if p.rejection, err = splitRejection(err); err != nil {
		return err
	}
	code, err := p.fix.Code(ctx)
	p.code = string(code)
	f.last = p
	c.patches = append(c.patches, p)
	return err
}

// testers returns the fixers whose tests really failed without a fix.
func (c *contest) testers() []*fixer {
	return lists.Filter(c.fixers, func(f *fixer) bool { return f.test != nil })
}

// standing returns the testers that have not withdrawn their tests.
func (c *contest) standing() []*fixer {
	return lists.Filter(c.testers(), func(f *fixer) bool { return !f.withdrawal.Withdraw })
}

// cross runs the rivals' tests on a patch. The same code is never run twice with one test, which might pass it by chance.
func (c *contest) cross(ctx context.Context, p *patch) (err error) {
	for _, tester := range c.testers() {
		key := crossing{p.code, tester}
		if _, done := c.crossed[key]; done || tester == p.author {
			continue
		}
		if c.crossed[key], err = splitRejection(c.proof.Cross(ctx, p.labelWith("against", tester), tester.test, p.fix)); err != nil {
			return err
		}
	}
	return nil
}

// passes reports whether conduct has seen a tester's test pass with the patch.
func (c *contest) passes(p *patch, tester *fixer) bool {
	if tester == p.author {
		return p.fix.PassesTest || p.provedWith != p.author
	}
	rejection, ran := c.crossed[crossing{p.code, tester}]
	return ran && rejection == nil
}

// failedBy returns the authors of the standing tests that the patch does not pass.
func (c *contest) failedBy(p *patch) []*fixer {
	return lists.Filter(c.standing(), func(tester *fixer) bool { return !c.passes(p, tester) })
}

// ranked returns the patches, best first. Those that are proved are ordered by the standing tests that they fail, and then
// by size. The rejected ones follow, the latest first.
func (c *contest) ranked() []*patch {
	proved := lists.Filter(c.patches, func(p *patch) bool { return p.rejection == nil })
	slices.SortStableFunc(proved, func(a, b *patch) int {
		return cmp.Or(len(c.failedBy(a))-len(c.failedBy(b)), a.size()-b.size(), len(a.code)-len(b.code))
	})
	rejected := lists.Filter(c.patches, func(p *patch) bool { return p.rejection != nil })
	slices.Reverse(rejected)
	return append(proved, rejected...)
}

// bestPatches returns the best patch of each fixer that has one, in the order of the fixers.
func (c *contest) bestPatches() (best []*patch) {
	ranked := c.ranked()
	for _, f := range c.fixers {
		if i := slices.IndexFunc(ranked, func(p *patch) bool { return p.author == f }); i >= 0 {
			best = append(best, ranked[i])
		}
	}
	return best
}
