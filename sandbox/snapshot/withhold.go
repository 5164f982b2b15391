package snapshot

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/markdown"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// Why a file is withheld.
const (
	ReasonSecret     = "secret by its name"
	ReasonLogin      = "login or state of one of your tools"
	ReasonPrivateKey = "holds a private key"
	ReasonRunFolder  = "run folder"
	ReasonRestricted = "restricted bug"
	ReasonGlob       = "withhold in conduct.toml"
)

// Why a file is left out.
const (
	ReasonTooLarge    = "too large"
	ReasonLink        = "link that leaves the project"
	ReasonCLISettings = "settings of an agent CLI"
	ReasonReserved    = "name that conduct uses"
	ReasonUnreadable  = "cannot be read"
	ReasonSubmodule   = "submodule that is not checked out"
)

// rules decide what no seat may see. The user's --include lifts those about secrets and globs, never those
// about restricted bugs, or about run folders, which may quote one.
type rules struct {
	project         string
	withhold, bring glob.Set
	restricted      func([]byte) bool
	// folders maps a folder that is withheld whole to the reason.
	folders map[string]string
	// logins are the paths of the project that a policy hides, as in a project that holds the home folder.
	logins []string
}

// place keeps the copy from showing what confinement hides at its real path.
func (r *rules) place(o CopyOptions) {
	inside := func(paths []string) (names []string) {
		project := sandbox.RealPath(r.project)
		for _, path := range paths {
			if name, ok := strings.CutPrefix(sandbox.RealPath(path), project+"/"); ok {
				names = append(names, name)
			}
		}
		return names
	}
	for _, name := range inside(o.RestrictedPaths) {
		r.folders[name] = ReasonRestricted
	}
	for _, name := range inside(o.RunPaths) {
		r.folders[name] = ReasonRunFolder
	}
	r.logins = inside(append(sandbox.WellKnownSecrets(os.Getenv("HOME")), o.SecretPaths...))
}

// folderOf returns the outermost withheld folder that holds name.
func (r *rules) folderOf(name string) (Omitted, bool) {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '/' {
			continue
		}
		dir := name[:end]
		reason := r.folders[dir]
		switch base := path.Base(dir); {
		case strings.EqualFold(base, "_reversa_bugs"):
			reason = ReasonRestricted
		case base == "runs" && path.Base(path.Dir(dir)) == ".conduct":
			reason = ReasonRunFolder
		}
		if reason != "" {
			return Omitted{name[:min(end+1, len(name))], reason}, true
		}
	}
	return Omitted{}, false
}

// byName returns what is withheld on account of a file's path: the file, or a folder above it.
func (r *rules) byName(name string) (Omitted, bool) {
	if folder, ok := r.folderOf(name); ok {
		return folder, true
	}
	switch login := slices.IndexFunc(r.logins, func(dir string) bool { return tree.IsBeneath(name, dir) }); {
	case r.bring.Match(name):
	case secretName(name):
		return Omitted{name, ReasonSecret}, true
	case login >= 0:
		return Omitted{name[:min(len(r.logins[login])+1, len(name))], ReasonLogin}, true
	case r.withhold.Match(name):
		return Omitted{name, ReasonGlob}, true
	}
	return Omitted{}, false
}

// byContent returns why a file is withheld on account of what it holds, or "".
func (r *rules) byContent(name string, content []byte) string {
	switch {
	case r.restricted != nil && markdown.IsFileName(name) && r.restricted(content):
		return ReasonRestricted
	case holdsPrivateKey(content) && !r.bring.Match(name):
		return ReasonPrivateKey
	}
	return ""
}

// restrictedOnDisk reports whether the project's own file is a restricted bug today, whatever a commit or the
// index says of it. One that cannot be read counts as restricted.
func (r *rules) restrictedOnDisk(name string) bool {
	if r.restricted == nil || !markdown.IsFileName(name) {
		return false
	}
	full := filepath.Join(r.project, name)
	if info, err := os.Stat(full); err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(full)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || r.restricted(content))
}

// inspect withholds a folder if the disk shows it to be a run's or a restricted bug's. The files that tell
// may be ignored ones, so the list of files is not enough.
func (r *rules) inspect(dir string) {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(r.project, dir, name))
		return err == nil
	}
	if dir != "." && exists("run.json") && exists("journal.jsonl") {
		r.folders[dir] = ReasonRunFolder
	} else if bug := path.Join(dir, "bug.md"); r.restrictedOnDisk(bug) {
		r.restrictFolderOf(bug)
	}
}

// restrictFolderOf withholds the folder of a restricted bug.md. At the project's root that is its evidence.
func (r *rules) restrictFolderOf(name string) {
	if !strings.EqualFold(path.Base(name), "bug.md") {
		return
	}
	if dir := path.Dir(name); dir != "." {
		r.folders[dir] = ReasonRestricted
	} else {
		r.folders["evidence"], r.folders["debate"] = ReasonRestricted, ReasonRestricted
	}
}

// Screen returns why no seat may see the named file, or "". It is for material that reaches a prompt by another
// way than the copy, such as a diff: versions are the contents of the file that the material would show.
func (l *Listing) Screen(name string, versions ...git.Content) string {
	if omitted, ok := l.rules.byName(name); ok {
		return omitted.Reason
	}
	if i, ok := slices.BinarySearchFunc(l.Withheld, Omitted{Path: name}, byPath); ok {
		return l.Withheld[i].Reason
	}
	if l.rules.restrictedOnDisk(name) {
		return ReasonRestricted
	}
	for _, version := range versions {
		if reason := l.rules.byContent(name, version.Data); reason != "" {
			return reason
		}
	}
	return ""
}

// ScreenEdits is Screen for every file of a change, by path. It also knows the folder of a restricted bug that
// the change itself removes or declassifies.
func (l *Listing) ScreenEdits(edits []git.Edit) map[string]string {
	reasons := map[string]string{}
	gone := rules{folders: map[string]string{}}
	for _, e := range edits {
		if reason := l.Screen(e.Path, e.Old, e.New); reason != "" {
			if reasons[e.Path] = reason; reason == ReasonRestricted {
				gone.restrictFolderOf(e.Path)
			}
		}
	}
	gone.findRunFolders(func(yield func(string) bool) {
		for _, e := range edits {
			if !yield(e.Path) {
				return
			}
		}
	})
	for _, e := range edits {
		if folder, ok := gone.folderOf(e.Path); ok {
			reasons[e.Path] = folder.Reason
		}
	}
	return reasons
}

// findRunFolders withholds each folder in which names has run.json beside journal.jsonl.
func (r *rules) findRunFolders(names iter.Seq[string]) {
	first := map[string]string{}
	for name := range names {
		if dir, base := path.Split(name); dir != "" && (base == "run.json" || base == "journal.jsonl") {
			if other, ok := first[dir]; ok && other != base {
				r.folders[path.Clean(dir)] = ReasonRunFolder
			}
			first[dir] = base
		}
	}
}

// Secret returns why a file of the project is a secret by its name or its content, or "".
func Secret(name string, content []byte) string {
	switch {
	case secretName(name):
		return ReasonSecret
	case holdsPrivateKey(content):
		return ReasonPrivateKey
	}
	return ""
}

var (
	secretFiles = []string{
		".npmrc", ".netrc", "_netrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg", ".s3cfg", ".boto",
		".vault-token", ".terraformrc", ".credentials.json", "credentials.json", "credentials.tfrc.json",
		"application_default_credentials.json", "oauth_creds.json", "kubeconfig", "terraform.tfstate.backup",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
	}
	secretExtensions = []string{".env", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate"}
	secretPlaces     = []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.config/gcloud/", "/.kube/config/", "/.docker/config.json/",
		"/.cargo/credentials/", "/.cargo/credentials.toml/", "/.gem/credentials/", "/.codex/auth.json/",
	}
	exampleExtensions = []string{".example", ".sample", ".template", ".dist"}

	cliSettingsFiles  = []string{".mcp.json", "opencode.json", "opencode.jsonc", ".geminiignore", ".claude", ".agents"}
	cliSettingsPlaces = []string{
		"/.codex/", "/.gemini/", "/.opencode/", "/.agent/", "/.agents/", "/.claude/settings", "/.claude/rules/",
		"/.claude/skills/", "/.claude/agents/", "/.claude/commands/", "/.claude/output-styles/", "/.claude/plugins/",
	}
	instructionFiles = []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md"}
)

func secretName(name string) bool {
	name = strings.ToLower(name)
	base, extension := path.Base(name), path.Ext(name)
	if slices.Contains(exampleExtensions, extension) {
		return false
	}
	return strings.HasPrefix(base, ".env") || slices.Contains(secretFiles, base) || slices.Contains(secretExtensions, extension) ||
		strings.HasPrefix(base, "client_secret") && extension == ".json" || inPlace(name, secretPlaces) || inPlace(name, []string{"/.env/", "/.envs/"})
}

func inPlace(name string, places []string) bool {
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return false
	}
	name = "/" + name + "/"
	return slices.ContainsFunc(places, func(place string) bool { return strings.Contains(name, place) })
}

// isCLISettings reports whether an agent CLI would run or obey the file on finding it in its folder.
func isCLISettings(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(cliSettingsFiles, path.Base(name)) || inPlace(name, cliSettingsPlaces)
}

// IsInstruction reports whether an agent CLI would load the file as its standing orders.
func IsInstruction(name string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(instructionFiles, func(file string) bool {
		return file == base || foldsCase && strings.EqualFold(file, base)
	})
}

// keyBody is what follows a private key's header: line ends, real or escaped, the quotes and joins of a string
// literal, PEM's own headers, and then the key. Code that only names the header has no such body.
var keyBody = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?: BLOCK)?-----(?:\\+[nr]|[\s"'` + "`" + `+,#>*\\]|[A-Za-z-]+: [^\n\\]*)*[A-Za-z0-9+/]{32}`)
})

func holdsPrivateKey(content []byte) bool {
	if bytes.HasPrefix(content, []byte("PuTTY-User-Key-File-")) || bytes.Contains(content[:min(len(content), 512)], []byte("\nAGE-SECRET-KEY-1")) {
		return true
	}
	for rest := content; ; {
		before, after, found := bytes.Cut(rest, []byte("PRIVATE KEY"))
		if !found {
			return false
		}
		// A file that opens with the header is a key file, whatever follows.
		opens := len(rest) == len(content) && len(before) < 40 && bytes.HasPrefix(bytes.TrimSpace(before), []byte("-----BEGIN"))
		begins := bytes.Contains(before[max(0, len(before)-32):], []byte("-----BEGIN "))
		if opens || begins && keyBody().Match(after[:min(len(after), 1024)]) {
			return true
		}
		rest = after
	}
}
