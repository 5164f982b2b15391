package conductor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// privacy decides what a run keeps out of its copy, and what it hides from seats and commands.
type privacy struct {
	manifest *runfolder.Manifest
	runDir   string
	catalog  *harness.Catalog
}

// restrictedPaths lists the paths of all restricted runs. This run's are added, because it may not be in the index yet.
func (p privacy) restrictedPaths() []string {
	return append(runfolder.RestrictedPaths(), p.manifest.Brief.RestrictedPaths(p.manifest.Project)...)
}

func (p privacy) copyOptions() snapshot.CopyOptions {
	m := p.manifest
	return snapshot.CopyOptions{
		Project:         m.Project,
		Withhold:        m.Copy.Withhold,
		Include:         m.Copy.Include,
		UserInclude:     m.Options.Include,
		Restricted:      brief.Restricted,
		Skip:            append([]string{p.runDir}, m.Options.Hide...),
		RestrictedPaths: p.restrictedPaths(),
		RunPaths:        []string{xdg.Cache(), xdg.State()},
		SecretPaths:     append(p.catalog.StateOfOthers(nil), harness.UserFile()),
		MaxFiles:        m.Options.Limits.Files,
		MaxBytes:        m.Options.Limits.Copy,
		MaxFileBytes:    m.Options.Limits.File,
	}
}

// policy returns the policy of a seat's harness, or of a command if def is nil. It hides the project, this run's folder,
// every run's workspace, restricted runs, and other vendors' logins.
func (p privacy) policy(shared *snapshot.Copy, level sandbox.Level, def *harness.Definition) sandbox.Policy {
	m := p.manifest
	hide := slices.Concat([]string{p.runDir}, workspace.PrivatePaths(), m.Options.Hide, p.catalog.StateOfOthers(def), p.restrictedPaths())
	return sandbox.Policy{Level: level, Dir: shared.Dir, Project: m.Project, Hide: hide, NoNetwork: m.LocalOnly}
}

// currentSettings reads the project's conduct.toml as it is now, made as strict as those in the folders above it.
func currentSettings(project string) (settings.Project, error) {
	current, err := settings.LoadProject(project)
	if err != nil {
		return current, err
	}
	return current.Enclosed(project)
}

// repositoryPathsOutside lists the parts of a project's repository that are outside the project. A subfolder, a linked
// work tree and a submodule all have such parts. They must be hidden, because the history holds every withheld file that
// was ever committed.
func repositoryPathsOutside(ctx context.Context, project string) []string {
	dotGit := filepath.Join(project, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() && !tree.Exists(filepath.Join(dotGit, "worktrees")) {
		return nil
	}
	paths, workTrees := git.HistoryAndWorkTrees(ctx, project)
	for _, workTree := range workTrees {
		paths = append(paths, filepath.Join(workTree, brief.RegistryFolder))
	}
	return lists.Filter(paths, func(path string) bool { return !strings.HasPrefix(path, project+"/") })
}
