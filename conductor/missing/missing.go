// Package missing knows what the project has but a check's copy lacks: withheld files, ignored files, and the rest of a
// workspace. A review and a proof use it so that they neither pass without a test, nor blame a change for the copy.
package missing

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Withheld returns the paths that a listing withholds.
func Withheld(listing *snapshot.Listing) []string {
	return lists.Map(listing.Withheld, func(f snapshot.Omitted) string { return f.Path })
}

// Include returns the sentence that says how to bring files into the copy. A name that ends in a slash is a folder.
func Include(files []string) string {
	const maxFlags = 10
	var flags []string
	for _, file := range files[:min(len(files), maxFlags)] {
		glob := globSyntax.Replace(file)
		if isFolder(file) {
			glob += "**"
		}
		flags = append(flags, "--include "+plain.Shell(glob))
	}
	if len(files) > maxFlags {
		flags = append(flags, "...")
	}
	return fmt.Sprintf("If the seats may read what is missing, run again with `%s`.", strings.Join(flags, " "))
}

var globSyntax = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Cause is what the copy lacks that may explain a failure. The zero value means that nothing was found.
type Cause struct {
	// Files are the withheld or ignored files and folders that the output mentions. If one of them is test data, the other
	// withheld test data follows, because the tests may need that next.
	Files []string `json:"files,omitempty"`
	// Workspace is the relative path of a workspace above the project.
	Workspace string `json:"workspace,omitempty"`
}

// Explains reports whether output says that something could not be found or written, and the cause accounts for that.
func (c Cause) Explains(output string) bool {
	errors := notFoundLines(output)
	isNamed := func(file string) bool { return namesFile(errors, file) || namesModule(errors, file) }
	return slices.ContainsFunc(c.Files, isNamed) || c.Workspace != "" && (errors != "" || notWritable.MatchString(output))
}

// String returns the cause and the next step as sentences, or "" if there is no cause.
func (c Cause) String() string {
	switch {
	case len(c.Files) > 0:
		return fmt.Sprintf("The output suggests that the check needs withheld or ignored files, which are not in the copy: %s. %s",
			checks.Names(c.Files), Include(c.Files))
	case c.Workspace != "":
		return fmt.Sprintf("The project is inside a workspace, and a check cannot write to the rest of it. "+
			"Run conduct at the top of the workspace, which is `%s` from the project.", c.Workspace)
	}
	return ""
}

// Find looks for the cause of a failed result. It reads the project as it is today, so a flow must journal its answer.
func Find(ctx context.Context, project string, withheld []string, failed checks.Result) Cause {
	output := failed.Output
	for _, t := range failed.Tests {
		output += "\n" + t.Message
	}
	files := lists.Filter(withheld, func(file string) bool { return namesFile(output, file) })
	if slices.ContainsFunc(files, checks.IsTest) {
		// A test stops at the first file that it lacks. Naming only that one would cost the user another run.
		for _, file := range lists.Filter(withheld, func(file string) bool { return checks.IsTest(file) && !isFolder(file) }) {
			files = lists.AppendNew(files, file)
		}
	}
	errors := notFoundLines(output)
	for _, file := range ignored(ctx, project) {
		if namesFile(errors, file) || namesModule(errors, file) {
			files = lists.AppendNew(files, file)
		}
	}
	return Cause{Files: files, Workspace: workspaceAbove(project)}
}

// notFound matches a line which says that something is not there. An ignored file counts only in such a line, because
// any stack trace may pass through build output.
var notFound = regexp.MustCompile(`(?im)^.*(no such file|not found|no module named|no matching files|does not exist|` +
	`(cannot|can't|could not|couldn't|failed to) (find|open|load|read|import|resolve|be found)).*$`)

var notWritable = regexp.MustCompile(`(?i)read-only file system|permission denied|operation not permitted`)

func notFoundLines(output string) string {
	return strings.Join(notFound.FindAllString(output, 1000), "\n")
}

// namesFile reports whether text has the base name of a file, and not merely a longer name that contains it.
func namesFile(text, file string) bool {
	return !isFolder(file) && hasWord(text, `(^|[^\w.-])`, path.Base(file), `\.?($|[^\w.-])`)
}

// namesModule reports whether text has the name of a file or folder as part of an import, such as 'app._version', or as
// a pattern that Go embeds.
func namesModule(text, file string) bool {
	base := path.Base(file)
	stem := strings.TrimSuffix(base, path.Ext(base))
	canBeImported := isFolder(file) || checks.IsSource(file)
	return stem != "" && canBeImported && hasWord(text, "([./'\"`]|pattern (all:)?)", stem, "[./'\"`:]")
}

func hasWord(text, before, word, after string) bool {
	word = strings.ToValidUTF8(word, "?")
	return strings.Contains(text, word) && regexp.MustCompile(before+regexp.QuoteMeta(word)+after).MatchString(text)
}

// provided names the folders that a check is given, or makes by itself.
var provided = []string{"node_modules", "vendor", "venv", ".venv", "target", "__pycache__", ".conduct"}

// ignored lists the files and folders that git ignores, except the provided ones.
func ignored(ctx context.Context, project string) []string {
	repo := git.Repo{Dir: project}
	// Outside git the list is empty, and the report then names no ignored file.
	names, _ := repo.Records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return lists.Filter(names, func(name string) bool {
		return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(provided, part) })
	})
}

// workspaceAbove returns the relative path of the workspace that contains the project, or "".
func workspaceAbove(project string) string {
	top := snapshot.EnclosingWorkspace(project)
	if top == "" {
		return ""
	}
	up, _ := filepath.Rel(project, top) // top is a parent of project, so this cannot fail.
	return up
}
