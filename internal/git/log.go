package git

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Logged is a commit, with what it changed against its first parent.
type Logged struct {
	ID, Date, Author, Message string
	Parents                   []string
	Changes                   []Change
}

// Change is a file before and after a commit. A side on which there is no file is the zero Entry. The paths differ for a rename.
type Change struct {
	Old, New Entry
	// CopyOf is the path of the file from which a new file was copied, if git can tell.
	CopyOf string
}

// Sides returns the versions that exist.
func (c Change) Sides() []Entry {
	switch {
	case c.Old.Path == "":
		return []Entry{c.New}
	case c.New.Path == "":
		return []Entry{c.Old}
	}
	return []Entry{c.Old, c.New}
}

// IsEmpty reports whether the entry is a file with no content, under either of git's hash functions.
func (e Entry) IsEmpty() bool {
	return e.ID == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" || e.ID == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// Log returns a commit and its ancestors, up to limit, each before its parents. r.Dir must be the top of the work tree.
func (r Repo) Log(ctx context.Context, commit string, limit int) ([]Logged, error) {
	out, err := r.Run(ctx, "log", "-z", "--raw", "--root", "--no-abbrev", "--find-copies", "-l1000", "-O"+os.DevNull, "--date-order",
		"--diff-merges=first-parent", "--encoding=UTF-8", "--format=%H %as %P%n%an%n%B",
		fmt.Sprint("--max-count=", limit), "--end-of-options", commit, "--")
	if err != nil {
		return nil, err
	}
	var commits []Logged
	for rest := string(out); rest != ""; {
		var record string
		record, rest, _ = strings.Cut(rest, "\x00")
		record = strings.TrimPrefix(record, "\n")
		head, text, _ := strings.Cut(record, "\n")
		switch fields := strings.Fields(strings.TrimPrefix(head, ":")); {
		case !strings.HasPrefix(head, ":") && len(fields) >= 2:
			author, message, _ := strings.Cut(text, "\n")
			commits = append(commits, Logged{ID: fields[0], Date: fields[1], Parents: fields[2:], Author: author, Message: message})
		case len(fields) == 5 && len(commits) > 0:
			var change Change
			change, rest = r.parseChange(fields, rest)
			last := &commits[len(commits)-1]
			last.Changes = append(last.Changes, change)
		default:
			return nil, fmt.Errorf("git log printed %q", head)
		}
	}
	return commits, nil
}

// parseChange takes the fields of a raw diff line: two modes, two ids and a status. It reads the paths from the start of text.
func (r Repo) parseChange(fields []string, text string) (c Change, rest string) {
	status := fields[4][0]
	from, rest, _ := strings.Cut(text, "\x00")
	to := from
	if status == 'R' || status == 'C' {
		to, rest, _ = strings.Cut(rest, "\x00")
	}
	c.Old = Entry{Path: from, Mode: Mode(fields[0]), ID: fields[2], Repo: r.Dir}
	c.New = Entry{Path: to, Mode: Mode(fields[1]), ID: fields[3], Repo: r.Dir}
	switch status {
	case 'A':
		c.Old = Entry{}
	case 'C':
		c.Old, c.CopyOf = Entry{}, from
	case 'D':
		c.New = Entry{}
	}
	return c, rest
}

// FileAt returns the entry of a path in a commit. r.Dir must be the top of the work tree.
func (r Repo) FileAt(ctx context.Context, commit, path string) (e Entry, found bool, err error) {
	lines, err := r.Records(ctx, "ls-tree", "-z", commit, "--", literalPathspecs([]string{path})[0])
	if err != nil || len(lines) != 1 {
		return Entry{}, false, err
	}
	head, _, _ := strings.Cut(lines[0], "\t")
	fields := strings.Fields(head)
	if len(fields) != 3 || fields[1] != "blob" {
		return Entry{}, false, nil
	}
	return Entry{Path: path, Mode: Mode(fields[0]), ID: fields[2], Repo: r.Dir}, true, nil
}

// Origin is the commit that wrote a line, and the path that the file had there.
type Origin struct{ Commit, Path string }

// Blame returns the origins of lines from to to of a file in a commit, by line number. r.Dir must be the top of the work tree.
func (r Repo) Blame(ctx context.Context, commit, path string, from, to int) (map[int]Origin, error) {
	out, err := r.Run(ctx, "blame", "--incremental", "--no-textconv", "--no-ignore-revs-file",
		fmt.Sprintf("-L%d,%d", from, to), commit, "--", path)
	if err != nil {
		return nil, err
	}
	origins := map[int]Origin{}
	var id string
	var first, count int
	// A group of lines starts with "COMMIT OLD-LINE LINE COUNT" and ends with "filename PATH".
	for line := range strings.SplitSeq(strings.TrimSuffix(string(out), "\n"), "\n") {
		if id == "" {
			if _, err := fmt.Sscanf(line, "%s %d %d %d", &id, new(int), &first, &count); err != nil {
				return nil, fmt.Errorf("git blame printed %q", line)
			}
		} else if name, ok := strings.CutPrefix(line, "filename "); ok {
			if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
				name = unquoted
			}
			for n := range count {
				origins[first+n] = Origin{id, name}
			}
			id = ""
		}
	}
	return origins, nil
}
