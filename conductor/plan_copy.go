package conductor

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"conduct/conductor/checks"
	"conduct/conductor/privacy"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

func (p *Plan) askPrivacy() (err error) {
	question := p.privacy().question()
	question.Edits = p.request.Edits
	if p.rules, err = privacy.Ask(question); err != nil {
		return err
	}
	if p.rules.LocalOnly && !p.LocalOnly {
		p.Fact("local-only", "set in "+p.rules.Source, true)
	}
	p.LocalOnly = p.rules.LocalOnly
	return nil
}

func (p *Plan) privacy() runPrivacy {
	return runPrivacy{manifest: &p.Manifest, runDir: p.Dir, catalog: p.catalog}
}

// startCopying lists and copies the project, and reads its history, while the seats are probed and the user reads the plan.
func (p *Plan) startCopying(ctx context.Context) {
	ctx, p.cancel = context.WithCancel(ctx)
	p.work = workspace.New(p.ID, workspace.Privacy{LocalOnly: p.LocalOnly, Restricted: p.Brief.Restricted})
	p.headCommit = func() string { return p.Listing.HeadCommit(ctx) }
	p.copyWith = func(options snapshot.CopyOptions) { p.copyInBackground(ctx, options) }
	p.copyWith(p.privacy().copyOptions(p.rules))
}

func (p *Plan) copyInBackground(ctx context.Context, options snapshot.CopyOptions) {
	list := snapshot.List
	if p.request.List != nil {
		list = p.request.List
	}
	p.awaitList = sync.OnceValues(func() (*snapshot.Listing, error) { return list(ctx, options) })
	p.awaitCopy = sync.OnceValues(func() (*snapshot.Copy, error) {
		listing, err := p.awaitList()
		if err != nil || p.DryRun() {
			return nil, err
		}
		return p.work.MakeCopy(ctx, listing)
	})
	p.awaitHistory = sync.OnceValue(func() string {
		listing, err := p.awaitList()
		if err != nil || p.DryRun() || !p.WantsHistory() {
			return ""
		}
		return listing.History(ctx)
	})
	go p.awaitCopy() //nolint:errcheck // Start calls it again, and gets the same error.
	go p.awaitHistory()
}

// describeCopy stores what the listing holds, and the rules by which it was made.
func (p *Plan) describeCopy() error {
	if err := p.AwaitListing(); err != nil {
		return err
	}
	inputFiles, err := p.privacy().inputFiles(p.privacy().copyOptions(p.rules), p.request.Earlier)
	if err != nil {
		return err
	}
	decided := p.rules.Decided()
	p.Copy.Withhold = decided.Withhold
	p.Copy.LocalFolders = decided.LocalFolders
	p.Copy.Quoted = append(p.Listing.Quoted(), inputFiles...)
	for _, pattern := range p.Listing.UnusedIncludes {
		p.Note("--include %s matches no file of the project.", plain.Shell(pattern))
	}
	p.Copy.Files = len(p.Listing.Files)
	p.Copy.Withheld = lists.Map(p.Listing.Withheld, func(file snapshot.Omitted) string { return file.Path })
	p.addInstructions()
	return nil
}

// addInstructions keeps the instruction files that fit in a prompt. Those nearest to the project's root get the room first.
func (p *Plan) addInstructions() {
	const maxKiB = 256
	asStored := func(file snapshot.Instruction) runfolder.Instruction {
		return runfolder.Instruction{Folder: path.Dir(file.Path), Text: file.Text}
	}
	byDepth := func(a, b snapshot.Instruction) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") }
	room := maxKiB << 10
	fits := map[runfolder.Instruction]bool{}
	var leftOut []string
	for _, file := range slices.SortedStableFunc(slices.Values(p.Listing.Instructions), byDepth) {
		switch {
		case fits[asStored(file)]:
		case len(file.Text) <= room:
			room -= len(file.Text)
			fits[asStored(file)] = true
		default:
			leftOut = append(leftOut, file.Path)
		}
	}
	for _, file := range p.Listing.Instructions {
		if fits[asStored(file)] {
			p.Copy.Instructions = lists.AppendNew(p.Copy.Instructions, asStored(file))
		}
	}
	if len(leftOut) > 0 {
		p.Note("Every prompt has room for %d KiB of instruction files, so these are left out: %s.", maxKiB, checks.Names(leftOut))
	}
}

// currentCopy returns the copy. The user may have taken long to consent, so it first asks again what may leave the machine.
func (p *Plan) currentCopy() (*snapshot.Copy, error) {
	shared, err := p.awaitCopy()
	if err != nil {
		return nil, err
	}
	options, err := p.privacy().check()
	if err != nil || !shared.ContainsWithheld(options) {
		return shared, err
	}
	if p.gathered {
		return nil, p.privacy().refuse("the project now withholds more files, and the plan's evidence was gathered with them")
	}
	p.awaitHistory()
	p.work.MarkCopiesUnused()
	if p.rules, err = privacy.Ask(p.privacy().question()); err != nil {
		return nil, err
	}
	p.copyWith(p.privacy().copyOptions(p.rules))
	if err := p.describeCopy(); err != nil {
		return nil, err
	}
	return p.awaitCopy()
}
