package mine

import (
	"context"
	"strconv"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/eval/cases"
	"conduct/internal/fault"
)

type commit struct {
	id, parent, subject string
	files               []changedFile
}

type changedFile struct {
	path           string
	added, removed int
}

func (c commit) name() string { return c.id[:10] }

// whyUnsuitable returns why the commit cannot become a case, judging only by the files that it changes, or "".
func (c commit) whyUnsuitable(maxFiles, maxLines int) string {
	addsTest := false
	files, lines := 0, 0
	for _, f := range c.files {
		if cases.IsCode(f.path) {
			files++
			lines += f.added + f.removed
		}
		addsTest = addsTest || checks.IsTest(f.path) && f.added > 0
	}
	switch {
	case c.parent == "":
		return "has no parent"
	case !addsTest:
		return "adds no test"
	case files == 0:
		return "changes no code"
	case files > maxFiles || lines > maxLines:
		return "changes too much code"
	}
	return ""
}

// history lists commits with what they change, newest first. It skips merges, because their fixes are in the
// merged commits.
func (m *miner) history(ctx context.Context) ([]commit, error) {
	tip, ok := m.repo.Commit(ctx, m.Revision)
	if !ok {
		return nil, fault.Usage("%s has no commit %q", m.Repository, m.Revision).Hint("name a branch, a tag or a commit with --from")
	}
	records, err := m.repo.Records(ctx, "log", "-z", "--no-merges", "--no-renames", "--no-show-signature", "--numstat",
		"--format=commit%x09%H%x09%P%x09%s", "--max-count="+strconv.Itoa(m.Commits), tip, "--")
	if err != nil {
		return nil, err
	}
	var commits []commit
	for _, record := range records {
		record = strings.TrimPrefix(record, "\n")
		if head := strings.SplitN(record, "\t", 4); head[0] == "commit" && len(head) == 4 {
			commits = append(commits, commit{id: head[1], parent: head[2], subject: head[3]})
		} else if stat := strings.SplitN(record, "\t", 3); len(stat) == 3 && len(commits) > 0 {
			// A binary file has "-" for its counts, and so counts no lines.
			added, _ := strconv.Atoi(stat[0])
			removed, _ := strconv.Atoi(stat[1])
			last := &commits[len(commits)-1]
			last.files = append(last.files, changedFile{stat[2], added, removed})
		}
	}
	return commits, nil
}
