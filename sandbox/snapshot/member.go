package snapshot

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// workspaceMarks maps the file at the top of a workspace to the text that makes it one.
var workspaceMarks = map[string]string{
	"Cargo.toml": "[workspace", "package.json": `"workspaces"`, "pnpm-workspace.yaml": "packages", "go.work": "use",
	"pyproject.toml": "[tool.uv.workspace]", "pom.xml": "<modules>", "settings.gradle": "include", "settings.gradle.kts": "include",
}

// EnclosingWorkspace returns the top of the workspace that contains the project, within its repository, or "".
func EnclosingWorkspace(project string) string {
	for dir := project; !tree.Exists(filepath.Join(dir, ".git")) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for name, mark := range workspaceMarks {
			if content, _ := git.ReadFile(dir, name); bytes.Contains(content.Data, []byte(mark)) {
				return dir
			}
		}
	}
	return ""
}

// joinWorkspace handles a project that is one member of a workspace. Its tools look for settings, dependencies and other
// members in the folders above it. So Dir moves down to the same depth, and the folders above it get links to the real
// entries. They stay readable in a closed home folder, but open nothing else that a policy hides.
func (t *Throwaway) joinWorkspace() error {
	project := sandbox.RealPath(t.base.Project)
	from := EnclosingWorkspace(project)
	if from == "" || !t.options.ForCommands {
		return nil
	}
	inRepository := isInOwnRepository(from)
	for step := range strings.SplitSeq(strings.TrimPrefix(project, strings.TrimSuffix(from, "/")+"/"), "/") {
		skip := func(name string) bool { return name == step || name == ".git" || isSecretName(name) }
		if err := linkEntries(from, t.Dir, skip); err != nil {
			return err
		}
		if inRepository {
			t.needEntries(from, skip)
		}
		from = filepath.Join(from, step)
		t.Dir = filepath.Join(t.Dir, step)
	}
	return nil
}

// OpenedWorkspace returns the top of the workspace that the project's commands can read although the home folder is closed, or "".
func OpenedWorkspace(project string) string {
	if top := EnclosingWorkspace(project); top != "" && isInOwnRepository(top) {
		return top
	}
	return ""
}

// WithheldAround returns the absolute paths that a copy of a whole workspace would withhold outside one of its members.
// options are those of that copy. It reads no file but Markdown, because a workspace may be much larger than its member.
func WithheldAround(ctx context.Context, options CopyOptions, member string) ([]string, error) {
	r, err := newRules(options)
	if err != nil {
		return nil, err
	}
	names, err := projectFiles(ctx, r.project)
	if err != nil {
		return nil, err
	}
	// Commands read the workspace in place, so they would also find what git ignores.
	ignored, err := git.Repo{Dir: r.project}.Records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	member, _ = relativeToProject(r.project, member)
	names = lists.Filter(append(names, lists.Map(ignored, path.Clean)...), func(name string) bool {
		return !tree.IsBeneath(name, member) && !tree.IsBeneath(member, name)
	})
	if err := r.findEncrypted(ctx, names); err != nil {
		return nil, err
	}
	reasons := r.withheldAmong(names)
	shown := append(lists.Filter(names, func(name string) bool { return reasons[name] == "" }), member)
	open := parentFolders(slices.Values(shown))
	var hidden []string
	for name := range reasons {
		// A folder with nothing else in it is hidden whole.
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isOpen := slices.BinarySearch(open, dir); !isOpen {
				name = dir
			}
		}
		hidden = append(hidden, filepath.Join(r.project, name))
	}
	slices.Sort(hidden)
	return slices.Compact(hidden), nil
}

// isInOwnRepository reports whether dir is in a repository that does not hold the home folder. Outside one, the folders next to a
// project are other projects.
func isInOwnRepository(dir string) bool {
	for userHome := sandbox.RealPath(os.Getenv("HOME")); dir != "/" && !tree.IsBeneath(userHome, dir); dir = filepath.Dir(dir) {
		if tree.Exists(filepath.Join(dir, ".git")) {
			return true
		}
	}
	return false
}

// needEntries keeps the entries of dir readable. It leaves out links, which a repository could point at any file.
func (t *Throwaway) needEntries(dir string, skip func(name string) bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !skip(entry.Name()) && entry.Type() != os.ModeSymlink {
			t.needs = append(t.needs, filepath.Join(dir, entry.Name()))
		}
	}
}
