package snapshot

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// SecretReason returns why a file of the project is a secret by its name or its content, or "".
func SecretReason(name string, content []byte) string {
	switch {
	case isSecretName(name):
		return ReasonSecret
	case containsPrivateKey(content):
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
	secretPathParts  = []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.config/gcloud/", "/.kube/config/", "/.docker/config.json/",
		"/.cargo/credentials/", "/.cargo/credentials.toml/", "/.gem/credentials/", "/.codex/auth.json/",
	}
	exampleExtensions = []string{".example", ".sample", ".template", ".dist"}

	cliSettingsFiles     = []string{".mcp.json", "opencode.json", "opencode.jsonc", ".geminiignore", ".claude", ".agents"}
	cliSettingsPathParts = []string{
		"/.codex/", "/.gemini/", "/.opencode/", "/.agent/", "/.agents/", "/.claude/settings", "/.claude/rules/",
		"/.claude/skills/", "/.claude/agents/", "/.claude/commands/", "/.claude/output-styles/", "/.claude/plugins/",
	}
	instructionFiles = []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md"}
)

func isSecretName(name string) bool {
	name = strings.ToLower(name)
	base, extension := path.Base(name), path.Ext(name)
	if slices.Contains(exampleExtensions, extension) {
		return false
	}
	return strings.HasPrefix(base, ".env") || slices.Contains(secretFiles, base) || slices.Contains(secretExtensions, extension) ||
		strings.HasPrefix(base, "client_secret") && extension == ".json" ||
		hasHiddenPart(name, secretPathParts) || hasHiddenPart(name, []string{"/.env/", "/.envs/"})
}

// hasHiddenPart reports whether the path contains one of parts, each of which starts with "/.".
func hasHiddenPart(name string, parts []string) bool {
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return false
	}
	name = "/" + name + "/"
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// isCLISettings reports whether an agent CLI would run or obey the file if it found it in its working folder.
func isCLISettings(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(cliSettingsFiles, path.Base(name)) || hasHiddenPart(name, cliSettingsPathParts)
}

// IsInstruction reports whether an agent CLI would load the file as instructions for every prompt.
func IsInstruction(name string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(instructionFiles, func(file string) bool {
		return file == base || caseInsensitiveNames && strings.EqualFold(file, base)
	})
}

// keyBody matches what follows a private key's header: real or escaped line ends, the quotes and operators of a string
// literal, PEM's own headers, and then the key. Code that only mentions the header does not match.
var keyBody = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?: BLOCK)?-----(?:\\+[nr]|[\s"'` + "`" + `+,#>*\\]|[A-Za-z-]+: [^\n\\]*)*[A-Za-z0-9+/]{32}`)
})

func containsPrivateKey(content []byte) bool {
	head := content[:min(len(content), 512)]
	if bytes.HasPrefix(head, []byte("PuTTY-User-Key-File-")) || bytes.Contains(head, []byte("\nAGE-SECRET-KEY-1")) {
		return true
	}
	for rest := content; ; {
		before, after, found := bytes.Cut(rest, []byte("PRIVATE KEY"))
		if !found {
			return false
		}
		// A file that starts with the header is a key file, whatever follows.
		startsFile := len(rest) == len(content) && len(before) < 40 && bytes.HasPrefix(bytes.TrimSpace(before), []byte("-----BEGIN"))
		isHeader := bytes.Contains(before[max(0, len(before)-32):], []byte("-----BEGIN "))
		if startsFile || isHeader && keyBody().Match(after[:min(len(after), 1024)]) {
			return true
		}
		rest = after
	}
}
