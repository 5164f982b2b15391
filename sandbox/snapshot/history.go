package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/markdown"
	"conduct/internal/plain"
)

// Commit is what a seat may be told about a commit.
type Commit struct {
	ID, Date, Subject, Body string
	Files                   []string
	// Withheld is set if the commit touched a restricted bug, a run folder or a local-only folder. Only ID and Date are then filled in,
	// because its message and its other files may reveal the same information.
	Withheld bool
}

// HeadCommit returns the id of the commit under study, or "" if there is none that seats may see.
func (l *Listing) HeadCommit(ctx context.Context) string {
	if l.options.NoHistory {
		return ""
	}
	commit, _ := git.Repo{Dir: l.Project}.Commit(ctx, cmp.Or(l.options.State.Commit, "HEAD"))
	return commit
}

// History returns a summary of the last commits, which seats get instead of .git. It is empty outside git.
func (l *Listing) History(ctx context.Context) string {
	const commits, filesShown = 10, 12
	var digest strings.Builder
	for _, c := range l.Commits(ctx, cmp.Or(l.options.State.Commit, "HEAD"), commits) {
		if c.Withheld {
			fmt.Fprintf(&digest, "%.8s %s (withheld)\n", c.ID, c.Date)
			continue
		}
		fmt.Fprintf(&digest, "%.8s %s %s\n", c.ID, c.Date, plain.Truncate(c.Subject, 200))
		for _, name := range c.Files[:min(len(c.Files), filesShown)] {
			fmt.Fprintf(&digest, "    %s\n", plain.Line(name))
		}
		if more := len(c.Files) - filesShown; more > 0 {
			fmt.Fprintf(&digest, "    and %d more\n", more)
		}
	}
	return digest.String()
}

// HidesCommit reports whether the message of a commit that touched a file may reveal what the file is withheld for.
func HidesCommit(reason string) bool {
	return slices.Contains([]string{ReasonRestricted, ReasonRunFolder, ReasonLocalOnly, ReasonBadSettings, ReasonTooLarge}, reason)
}

// ForOldVersions returns a listing without files, whose [Listing.Screen] judges the files that a project has ever had. names are
// all their paths, withheld is what the copy withholds, and restricted are the paths that once held a restricted bug.
func ForOldVersions(ctx context.Context, options CopyOptions, names []string, withheld []Omitted, restricted []string) (*Listing, error) {
	options.RunPaths = slices.Concat(options.RunPaths, options.Skip)
	l, err := newListing(options)
	if err != nil {
		return nil, err
	}
	for _, omitted := range withheld {
		l.rules.folders[strings.TrimSuffix(omitted.Path, "/")] = omitted.Reason
	}
	for _, name := range restricted {
		l.rules.folders[name] = ReasonRestricted
		l.rules.restrictFolderOf(name)
	}
	l.rules.inspectFolders(slices.Values(names))
	return l, l.rules.findEncrypted(ctx, names)
}

// ScreenHistory returns an earlier result of [Listing.History] without what options withhold today.
func ScreenHistory(options CopyOptions, history string) (string, error) {
	const indent = "    "
	lines := slices.Collect(strings.Lines(history))
	fileOf := func(line string) (string, bool) { return strings.CutPrefix(strings.TrimSuffix(line, "\n"), indent) }
	var names []string
	for _, line := range lines {
		if name, isFile := fileOf(line); isFile && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	reasons, err := WithheldAmong(options, names)
	hidden := false
	// Going backwards, a commit's files come before its subject.
	for i, line := range slices.Backward(lines) {
		name, isFile := fileOf(line)
		if isFile && reasons[name] != "" {
			lines[i] = ""
			hidden = hidden || HidesCommit(reasons[name])
		}
		if fields := strings.Fields(line); !isFile && hidden && len(fields) >= 2 {
			lines[i] = fields[0] + " " + fields[1] + " (withheld)\n"
			hidden = false
		}
	}
	return strings.Join(lines, ""), err
}

// Commits returns up to limit commits of a revision or a range, newest first, without the names of withheld
// files. It returns none where history cannot be read and screened.
func (l *Listing) Commits(ctx context.Context, revisions string, limit int) []Commit {
	if l.options.NoHistory {
		return nil
	}
	out, err := git.Repo{Dir: l.Project}.Run(ctx, "log", "-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--relative",
		"--diff-merges=first-parent", "--encoding=UTF-8", "--format=%H%n%as%n%s%n%b",
		fmt.Sprint("--max-count=", limit), "--end-of-options", revisions, "--")
	if err != nil {
		return nil
	}
	commits, edits, blobs := parseLog(string(out), l.Project)
	err = git.Read(ctx, blobs.entries, l.rules.maxScreened, func(i int, size int64, content []byte) error {
		if old := &edits[blobs.edit[i]].Old; size > l.rules.maxScreened {
			old.TooLarge = true
		} else if l.rules.byContent(blobs.entries[i].Path, content) == ReasonRestricted {
			old.Data = append([]byte(nil), content...)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	reasons := l.screenEdits(edits)
	for i, c := range commits {
		commits[i].Files = nil
		for _, name := range c.Files {
			reason := reasons[name]
			if HidesCommit(reason) {
				commits[i] = Commit{ID: c.ID, Date: c.Date, Withheld: true}
				break
			}
			if reason == "" {
				commits[i].Files = append(commits[i].Files, name)
			}
		}
	}
	return commits
}

// loggedBlobs are the versions of Markdown files that commits touched, each with the index of its edit.
type loggedBlobs struct {
	entries []git.Entry
	edit    []int
}

func parseLog(log, project string) (commits []Commit, edits []git.Edit, blobs loggedBlobs) {
	for records := strings.Split(log, "\x00"); len(records) > 0; records = records[1:] {
		record := strings.TrimPrefix(records[0], "\n")
		raw, isFile := strings.CutPrefix(record, ":")
		if !isFile {
			if lines := strings.SplitN(record, "\n", 4); len(lines) == 4 {
				commits = append(commits, Commit{ID: lines[0], Date: lines[1], Subject: lines[2], Body: strings.TrimSpace(lines[3])})
			}
			continue
		}
		fields := strings.Fields(raw) // old mode, new mode, old id, new id, status
		if len(fields) != 5 || len(records) < 2 || len(commits) == 0 {
			continue
		}
		records = records[1:]
		name := records[0]
		last := &commits[len(commits)-1]
		last.Files = append(last.Files, name)
		for side := range 2 {
			if strings.HasPrefix(fields[side], "100") && markdown.IsFileName(name) {
				blobs.entries = append(blobs.entries, git.Entry{Path: name, ID: fields[2+side], Repo: project})
				blobs.edit = append(blobs.edit, len(edits))
			}
		}
		edits = append(edits, git.Edit{Path: name})
	}
	return commits, edits, blobs
}
