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
		"application_default_credentials.json", "oauth_creds.json", "kubeconfig", ".my.cnf", ".authinfo", ".sentryclirc", ".databrickscfg",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
	}
	// settingsWithSecrets are secret only if they assign a secret.
	settingsWithSecrets = []string{
		"secrets.toml", ".secrets.toml", ".secrets", "local.settings.json", "key.properties", "keystore.properties", ".yarnrc.yml",
		"secrets.json", "secrets.yaml", "secrets.yml", "credentials.yaml", "credentials.yml", "credentials.toml", "credentials.ini",
	}
	secretEndings = []string{
		".env", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfvars", ".tfvars.json", ".flaskenv",
		".kubeconfig",
	}
	secretPathParts = []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.config/gcloud/", "/.kube/config/", "/.docker/config.json/",
		"/.cargo/credentials/", "/.cargo/credentials.toml/", "/.gem/credentials/", "/.codex/auth.json/", "/.env/", "/.envs/",
	}
	exampleExtensions = []string{".example", ".sample", ".template", ".dist"}
)

// stageWord matches the word by which the same file for another stage is named, as in credentials.prod.json or app.env.local.
var stageWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[._-](?:local|dev|development|staging|prod|production|live)(\.json)?$`)
})

// usualName returns name in lower case, and without a stage.
func usualName(name string) string {
	dir, base := path.Split(strings.ToLower(name))
	return dir + stageWord().ReplaceAllString(base, "$1")
}

// isSecretName reports whether a file of this name usually holds secrets.
func isSecretName(name string) bool {
	if slices.Contains(exampleExtensions, strings.ToLower(path.Ext(name))) {
		return false
	}
	name = usualName(name)
	base, extension := path.Base(name), path.Ext(name)
	return strings.HasPrefix(base, ".env") || strings.HasPrefix(base, ".dev.vars") ||
		slices.Contains(secretFiles, base) || slices.Contains(settingsWithSecrets, base) ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(base, ending) }) ||
		strings.HasPrefix(base, "client_secret") && extension == ".json" || hasHiddenPart(name, secretPathParts)
}

// ordinaryTest returns the test that the content of a file with a secret's name must pass to be copied. It returns nil if
// ordinary files never have this name.
func ordinaryTest(name string) func(content []byte) bool {
	name = usualName(name)
	base, extension := path.Base(name), path.Ext(name)
	isDeployment := slices.Contains([]string{".yml", ".yaml", ".bicep"}, extension) ||
		strings.Contains(name, "/pipelines/") || strings.Contains(base, "task-def")
	isPipeline := isDeployment && hasHiddenPart(name, []string{"/.azure/", "/.aws/"})
	switch {
	case base == "credentials.json", base == "secrets.json" && translationFolder().MatchString(name):
		return func(content []byte) bool { return isJSONOfWords(name, content) }
	case isExample(base), isPipeline, extension == ".md", strings.HasSuffix(name, ".d.ts"), slices.Contains(settingsWithSecrets, base):
		return func(content []byte) bool { return !assignsSecret(content) }
	}
	return nil
}

// isExample reports whether a name such as example.env or .env-sample is that of a template for settings.
func isExample(base string) bool {
	isTemplateWord := func(word string) bool { return word == "example" || word == "sample" || word == "template" }
	words := strings.FieldsFunc(base, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return len(words) == 2 && slices.ContainsFunc(words, isTemplateWord) && (slices.Contains(words, "env") || words[1] == "tfvars")
}

func assignsSecret(content []byte) bool {
	return slices.ContainsFunc(assignedSecret().FindAllSubmatch(content, -1), func(match [][]byte) bool {
		return !namesNoSecret().Match(match[1])
	})
}

var (
	// assignedSecret matches a literal value under a name such as "password", and a URL with a password. It does not match a
	// type or a reference to a variable.
	assignedSecret = sync.OnceValue(func() *regexp.Regexp {
		const name = `(\w*(?:secret|passw|pwd|token|key|credential)\w*)["']?`
		const literal = `(?:["'][\w+/.~-][^"'\s]{5,}|[\w+/.~-]*\d[\w+/.~-]{3,}|[\w+/.~-]{3,}\d|[\w+/.~-]{12,})`
		return regexp.MustCompile(`(?i)` + name + `[ \t]*(?:[:=]|\s+value:)[ \t]*` + literal + `|://[^\s/:]+:[^\s/@$]+@`)
	})
	// namesNoSecret matches a name such as keyVaultName, whose value only says where a secret is.
	namesNoSecret = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:name|path|file|type|filter|restorekeys)$`) })
	// tokenLike matches a word that no language has: a long one, or one that mixes letters with digits or underscores.
	tokenLike = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[A-Za-z0-9+]{32}|[A-Za-z]{2}[\w-]*\d{3}|[A-Za-z]{4}\d|\d[A-Za-z]{4}|\d[A-Za-z]+\d|^\w+_\w+$|:[^\s/]+@`)
	})
	// technicalWord matches the names of standards that a translation may use, although they mix letters and digits.
	technicalWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:oauth|auth|base|sha|aes|rsa|rs|pkcs|fido|ed|x)[-.]?\d{1,5}\b`)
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
		return tokenLike().MatchString(technicalWord().ReplaceAllString(value, ""))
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
