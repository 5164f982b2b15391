package snapshot

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	secretFiles = []string{
		".npmrc", ".netrc", "_netrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg", ".s3cfg", ".boto",
		".vault-token", ".terraformrc", ".credentials.json", "credentials.json", "credentials.tfrc.json",
		"application_default_credentials.json", "oauth_creds.json", "kubeconfig",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
	}
	secretEndings = []string{
		".env", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfvars", ".tfvars.json", ".flaskenv",
	}
	secretPathParts = []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.config/gcloud/", "/.kube/config/", "/.docker/config.json/",
		"/.cargo/credentials/", "/.cargo/credentials.toml/", "/.gem/credentials/", "/.codex/auth.json/", "/.env/", "/.envs/",
	}
	exampleExtensions = []string{".example", ".sample", ".template", ".dist"}
)

// isSecretName reports whether a file of this name usually holds secrets.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	base, extension := path.Base(name), path.Ext(name)
	if slices.Contains(exampleExtensions, extension) {
		return false
	}
	return strings.HasPrefix(base, ".env") || strings.HasPrefix(base, ".dev.vars") || slices.Contains(secretFiles, base) ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(base, ending) }) ||
		strings.HasPrefix(base, "client_secret") && extension == ".json" || hasHiddenPart(name, secretPathParts)
}

// ordinaryTest returns the test that the content of a file with a secret's name must pass to be copied. It returns nil if
// ordinary files never have this name.
func ordinaryTest(name string) func(content []byte) bool {
	name = strings.ToLower(name)
	extension := path.Ext(name)
	isPipeline := hasHiddenPart(name, []string{"/.azure/", "/.aws/"}) && slices.Contains([]string{".yml", ".yaml", ".bicep"}, extension)
	switch {
	case path.Base(name) == "credentials.json":
		return func(content []byte) bool { return isJSONOfWords(name, content) }
	case isPipeline, extension == ".md", strings.HasSuffix(name, ".d.ts"):
		return func(content []byte) bool { return !assignedSecret().Match(content) }
	}
	return nil
}

var (
	// assignedSecret matches a literal value under a name such as "password", and a URL with a password. It does not match a
	// type or a reference to a variable.
	assignedSecret = sync.OnceValue(func() *regexp.Regexp {
		const name = `(?:secret|passw|pwd|token|key|credential)\w*["']?`
		const literal = `(?:["'][\w+/.~-][^"'\s]{5,}|[\w+/.~-]*\d[\w+/.~-]{3,}|[\w+/.~-]{3,}\d|[\w+/.~-]{12,})`
		return regexp.MustCompile(`(?i)` + name + `[ \t]*(?:[:=]|\s+value:)[ \t]*` + literal + `|://[^\s/:]+:[^\s/@$]+@`)
	})
	// tokenLike matches a word that no language has: a long one, or one that mixes letters with digits or underscores.
	tokenLike = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[A-Za-z0-9+]{32}|[A-Za-z]{2}[\w-]*\d{3}|[A-Za-z]{4}\d|\d[A-Za-z]{4}|\d[A-Za-z]+\d|^\w+_\w+$|:[^\s/]+@`)
	})
	translationFolder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|/)(_?locales?|i18n|l10n|intl|lang|langs|languages|translations?|messages)/`)
	})
)

// isJSONOfWords reports whether content is a translation or a JSON schema, with nothing in it that looks like a token.
func isJSONOfWords(name string, content []byte) bool {
	var top map[string]any
	if json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &top) != nil {
		return false
	}
	isSchema := top["$schema"] != nil && top["properties"] != nil
	return (isSchema || translationFolder().MatchString(name)) && !holdsToken(top)
}

func holdsToken(value any) bool {
	switch value := value.(type) {
	case string:
		return tokenLike().MatchString(value)
	case []any:
		return slices.ContainsFunc(value, holdsToken)
	case map[string]any:
		for key, inner := range value {
			if !strings.HasPrefix(key, "$") && key != "required" && holdsToken(inner) {
				return true
			}
		}
	}
	return false
}

var (
	// keyBody matches what follows a private key's header: real or escaped line ends, PEM's own headers, any punctuation, as
	// of a string literal, a comment or a patch, and then the key. Code that only mentions the header does not match.
	keyBody = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?: BLOCK)?-----(?:\\+[nr]|[^A-Za-z0-9]|[A-Za-z-]+: [^\n\\]*)*[A-Za-z0-9+/]{32}`)
	})
	// nearbyKeyBody also allows words in between, such as a call for each line. It then asks for the bytes with which the
	// encoding of a key starts.
	nearbyKeyBody = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?: BLOCK)?-----.{0,200}?\b(?:M[CEFHI][A-Za-z0-9]|b3Bl|l[IQ])[A-Za-z0-9+/]{36}`)
	})
)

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
		next := after[:min(len(after), 1024)]
		if startsFile || isHeader && (keyBody().Match(next) || nearbyKeyBody().Match(next)) {
			return true
		}
		rest = after
	}
}
