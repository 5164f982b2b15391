package conductor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/brief"
	"conduct/conductor/privacy"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// runPrivacy applies package privacy to one run: what it keeps out of its copy, and what it hides from seats and commands.
type runPrivacy struct {
	manifest *runfolder.Manifest
	runDir   string
	catalog  *harness.Catalog
}

// question asks about the run with the rules that it has stored, so a file stays withheld once it has been.
func (p runPrivacy) question() privacy.Question {
	m := p.manifest
	return privacy.Question{
		Project:    m.Project,
		Standalone: m.Standalone,
		Places:     slices.Concat([]string{filepath.Join(m.Project, m.StartedIn)}, m.Brief.Sources, m.Brief.OtherInputs),
		Earlier:    privacy.Decided{LocalOnly: m.LocalOnly, Withhold: m.Copy.Withhold, LocalFolders: m.Copy.LocalFolders},
	}
}

// check asks what may leave the machine at this moment, and returns the options for the copy. It returns a refusal if the
// run cannot obey the answer, because its seats and its input are fixed.
func (p runPrivacy) check() (snapshot.CopyOptions, error) {
	m := p.manifest
	rules, err := privacy.Ask(p.question())
	if err != nil {
		return snapshot.CopyOptions{}, err
	}
	options := p.copyOptions(rules)
	if rules.LocalOnly && !m.LocalOnly {
		return options, p.refuse("%s now says local_only, and the run was planned without it", rules.Source)
	}
	if !m.Brief.Restricted {
		restricted, err := m.Brief.RestrictedNow(m.Project)
		if err != nil {
			return options, err
		}
		if restricted {
			return options, p.refuse("the run's input is now marked restricted, and the run was planned without that")
		}
	}
	return options, p.checkQuoted(options, m.Copy.Quoted)
}

// CheckPrivacy returns a refusal if the project's rules have become stricter than the run's text, which must then not be sent.
func (r *Runner) CheckPrivacy() error {
	if err := r.loadCatalog(); err != nil {
		return err
	}
	options, err := r.privacy().check()
	if err != nil {
		return err
	}
	return checkTextOf(r.Record(), options)
}

// checkTextOf returns a refusal if options withhold a file that a run's input, diffs or answers quote.
func checkTextOf(record *runfolder.Record, options snapshot.CopyOptions) error {
	quoted := record.QuotedFiles()
	reasons, err := snapshot.WithheldAmong(options, quoted)
	if why := describeWithheld(quoted, reasons); why != "" {
		return fault.Refused("run %s quotes %s", record.ID, why).Hint("start a new run without it; nothing was sent")
	}
	return err
}

// checkQuoted returns a refusal if options withhold one of the files whose text is frozen in the run's input.
func (p runPrivacy) checkQuoted(options snapshot.CopyOptions, quoted []string) error {
	reasons, err := snapshot.WithheldAmong(options, quoted)
	if why := describeWithheld(quoted, reasons); why != "" {
		return p.refuse("the run's prompts quote %s", why)
	}
	return err
}

// describeWithheld describes the first of the files that has a reason to be withheld, or returns "".
func describeWithheld(files []string, reasons map[string]string) string {
	for _, name := range files {
		switch reason := reasons[name]; {
		case reason == snapshot.ReasonRestricted:
			return "a file that is now part of a restricted bug" // Its name may be the title.
		case reason != "":
			return fmt.Sprintf("%s, which is now withheld (%s)", name, reason)
		}
	}
	return ""
}

func (p runPrivacy) refuse(format string, args ...any) error {
	if !tree.Exists(filepath.Join(p.runDir, runfolder.ManifestFile)) {
		return fault.Refused(format, args...).Hint("run the command again for a new plan; nothing was sent")
	}
	return fault.Refused(format, args...).Hint("start a new run, or undo that and resume; the answers so far are kept in %s", p.runDir)
}

// inputFiles lists the project's files that the brief or an earlier run quotes, and that options do not withhold. The others
// were withheld already when the user named them, which is how a user sends such a file on purpose.
func (p runPrivacy) inputFiles(options snapshot.CopyOptions, earlier *runfolder.Record) ([]string, error) {
	var names []string
	if earlier != nil {
		names = earlier.QuotedFiles()
	}
	for _, source := range p.manifest.Brief.Sources {
		if name, inside := strings.CutPrefix(source, p.manifest.Project+"/"); inside {
			names = append(names, name)
		}
	}
	reasons, err := snapshot.WithheldAmong(options, names)
	return lists.Filter(names, func(name string) bool { return reasons[name] == "" }), err
}

func (p runPrivacy) copyOptions(rules *privacy.Rules) snapshot.CopyOptions {
	m := p.manifest
	return rules.Apply(snapshot.CopyOptions{
		Project:         m.Project,
		Include:         m.Copy.Include,
		UserInclude:     m.Options.Include,
		Restricted:      brief.RestrictedFile,
		Skip:            append([]string{p.runDir}, m.Options.Hide...),
		RestrictedPaths: append(runfolder.RestrictedPathsIn(m.Project), m.Brief.RestrictedPaths(m.Project)...),
		RunPaths:        []string{xdg.Cache(), xdg.State()},
		SecretPaths:     append(p.catalog.StateOfOthers(nil), harness.UserFile()),
		MaxFiles:        m.Options.Limits.Files,
		MaxBytes:        m.Options.Limits.Copy,
		MaxFileBytes:    m.Options.Limits.File,
	})
}

// policy returns the policy of a seat's harness, or of a command if def is nil. It hides the project, this run's folder,
// every run's workspace, restricted runs, and other vendors' logins.
func (p runPrivacy) policy(shared *snapshot.Copy, level sandbox.Level, def *harness.Definition) sandbox.Policy {
	m := p.manifest
	// This run's restricted paths are added, because it may not be in the index yet.
	restricted := append(runfolder.RestrictedPaths(), m.Brief.RestrictedPaths(m.Project)...)
	hide := slices.Concat([]string{p.runDir}, workspace.PrivatePaths(), m.Options.Hide, p.catalog.StateOfOthers(def), restricted)
	return sandbox.Policy{
		Level: level, Dir: shared.Dir, Project: m.Project, Hide: hide, Open: harness.UserReadable(), NoNetwork: m.LocalOnly,
	}
}

// withheldOutside lists what must be hidden outside a project: the rest of its repository, and what the rest of its workspace withholds.
func withheldOutside(ctx context.Context, project string, localOnly bool) []string {
	hide := repositoryPathsOutside(ctx, project)
	top := snapshot.OpenedWorkspace(project)
	if top == "" {
		return hide
	}
	rules, err := privacy.Ask(privacy.Question{Project: top, Earlier: privacy.Decided{LocalOnly: localOnly}})
	var withheld []string
	if err == nil {
		withheld, err = snapshot.WithheldAround(ctx, rules.Apply(snapshot.CopyOptions{Project: top, Restricted: brief.RestrictedFile}), project)
	}
	const maxRules = 1000 // A sandbox cannot start with many more.
	if err != nil || len(withheld) > maxRules {
		return append(hide, top)
	}
	return append(hide, withheld...)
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
