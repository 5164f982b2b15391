package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/sandbox"
)

// policy returns the caller's policy with the harness's own paths and network rules added.
func (l *launch) policy() sandbox.Policy {
	p := l.call.Policy
	p.Scratch = l.path(scratchFolder)
	p.Write = append(slices.Clone(p.Write), l.path(outboxFolder))
	// A path that was made readable for the sake of other projects must not reveal this one's withheld files.
	project := sandbox.RealPath(p.Project)
	readable := lists.Filter(expandPaths(l.Readable), func(path string) bool { return sandbox.RealPath(path) != project })
	p.Read = slices.Concat(p.Read, []string{l.path(filesFolder)}, readable)
	p.Open = UserReadable()
	p.CloseHome = l.ClosesHome()
	p.Untrusted = []string{l.call.Model}
	p.Hide = slices.Concat(p.Hide, l.setup.Hide)
	if !l.isIsolated() {
		p.Hide = slices.Concat(p.Hide, l.catalog.StateOfOthers(l.Definition))
		// Landlock can hide a file only by forbidding new files in its folder. That would stop the CLI from renewing
		// its login, which it does by renaming a new file.
		if p.Level != sandbox.Landlock {
			p.Hide = append(p.Hide, expandPaths(l.Hide)...)
		}
		p.Write = append(p.Write, createMissingState(expandPaths(l.Writable))...)
		p.Settings = slices.Concat(p.Settings, expandPaths(l.Settings))
		p.Private = slices.Concat(p.Private, expandPaths(l.Private))
		named := l.catalog.namedBySettings()[l.Name]
		p.Helpers = named.helpers
		p.Needs = slices.Concat(p.Needs, named.linkTargets)
		p.Keyring = l.UsesFilteredBus()
		p.SessionBus = l.UsesWholeBus()
		p.Keychain = l.UsesKeychain()
		p.TrustSettings = true
		return p
	}
	p.Hide = slices.Concat(p.Hide, l.catalog.StateOfOthers(nil))
	p.Write = append(p.Write, l.path(homeFolder))
	p.SessionBus = false
	if l.CheckLocal() == nil {
		p.NoNetwork = true
		if u, _ := l.EndpointURL(); u != nil {
			p.Forward = u.Host
		}
	}
	return p
}

// createMissingState creates the folders and log files of a CLI that has never run, because the CLI cannot create them
// once it is confined. It returns paths. A missing file with any other extension, such as ~/.acme.json, is not
// created, because an empty file might not parse.
func createMissingState(paths []string) []string {
	for _, path := range paths {
		// Errors are ignored: the CLI reports a missing path when it needs it.
		switch filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) {
		case "", ".d":
			_ = os.MkdirAll(path, 0o700)
		case ".log", ".jsonl", ".ndjson", ".txt", ".csv", ".tsv", ".out":
			_ = os.MkdirAll(filepath.Dir(path), 0o700)
			if log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_ = log.Close()
			}
		}
	}
	return paths
}
