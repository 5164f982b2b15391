package snapshot

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox"
)

func TestBackupsAndCopiesOfWithheldFilesAreWithheld(t *testing.T) {
	kept := repo.Files{"notes.md~": "n", "notes.md": "n", "main_old.go": "g", "api.key.ts": "t", "id_rsa.pub.bak": "p"}
	p := repo.New(t, kept)
	p.Write(repo.Files{"hole.md": restrictedBug})
	for _, name := range []string{
		"prod.env.bak", "credentials (1).json", "credentials copy 2.json", "credentials - Copy.json", "Copy of id_rsa", "id_rsa.old",
		".dev.vars", "terraform.tfvars", "a.auto.tfvars.json", "terraform.tfstate.backup", "terraform.tfstate.1700000000.backup",
		"server.key.2024-01-31", ".npmrc~", "#prod.env#", ".prod.env.swp", "credentials_old.json", "kubeconfig.orig", "dump.sql.bak",
		"hole.md~", ".hole.md.swp", "hole.md.~2~", "hole (1).md", "credentials.prod.json", "app.env.production", "kubeconfig-dev.bak",
		".env.dist.local", ".aws/login.sh", "dump.sql.gz", "DUMP.SQL", "prod.env.tar.gz", "credentials.json.txt", "prod.kubeconfig",
	} {
		p.Write(repo.Files{name: "private"})
	}
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, Withhold: []string{"*.sql"}}), kept)
}

func TestAnAmbiguousNameIsJudgedByContent(t *testing.T) {
	kept := repo.Files{
		"locales/en/credentials.json": `{"title": "Your credentials", "password": "Password", "otp": "Use 2FA"}`,
		"schemas/credentials.json":    `{"$schema": "http://json-schema.org/draft-07/schema", "properties": {"api_key": {"type": "string"}}}`,
		"src/.env.d.ts":               "interface Env { API_KEY: string }",
		".azure/pipelines/ci.yml":     "steps:\n- script: npm test\n  env:\n    TOKEN: $(token)\n",
		".azure/pipelines/vault.yml":  "inputs:\n  keyVaultName: 'shop-vault'\n",
		".azure/pipelines/build.sh":   "npm ci\n",
		".aws/task-definition.json":   `{"family": "shop", "secrets": [{"name": "DB", "valueFrom": "arn:aws:ssm:db"}]}`,
		"i18n/fr/credentials.json":    `{"kind": "OAuth2", "hint": "Signed with SHA-256"}`,
		"api/local.settings.json":     `{"Values": {"FUNCTIONS_WORKER_RUNTIME": "node"}}`,
		"i18n/fr/secrets.json":        `{"password": "Mot de passe", "secret": "Secret"}`,
		"example.env":                 "PORT=80\nAPI_KEY=\n",
		".env-sample":                 "PORT=80\n",
		"web/.yarnrc.yml":             "npmAuthToken: ${NPM_TOKEN}\n",
	}
	p := repo.New(t, kept)
	p.Write(repo.Files{
		"credentials.json":            `{"password": "correct horse"}`,
		"locales/de/credentials.json": `{"password": "hunter2"}`,
		"lib/.env.d.ts":               `export const API_KEY = "abcdef"`,
		".azure/pipelines/deploy.yml": "password: hunter2",
		".streamlit/secrets.toml":     `db_password = "correct-horse"`,
		".azure/accessTokens.json":    "[]",
		"sample.env":                  "API_KEY=abcdef123456",
		"example.com.env":             "PORT=80",
		".yarnrc.yml":                 `npmAuthToken: "abcdef123456"`,
		"config/secrets.yaml":         "db_password: hunter2",
	})
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir}), kept)
}

func TestAPrivateKeyIsFoundHoweverItsLinesAreWritten(t *testing.T) {
	header, body, _ := strings.Cut(strings.TrimSpace(fakeKey), "\n")
	for _, layout := range []string{
		"k = \"HEAD\\n\" .\n  \"BODY\"", "// HEAD\n// BODY", "x\n-- HEAD\n-- BODY", "@@\n-HEAD\n-BODY", "; HEAD\n; BODY",
		"b.append(\"HEAD\");\nb.append(\"BODY\");", "REM HEAD\r\nREM BODY", "echo 'HEAD' >k\necho 'BODY' >>k",
	} {
		if !containsPrivateKey([]byte(strings.NewReplacer("HEAD", header, "BODY", body).Replace(layout))) {
			t.Errorf("no key is found in %q", layout)
		}
	}
	inSecret := func(pem string) []byte {
		return []byte("data:\n  tls: " + base64.StdEncoding.EncodeToString([]byte(pem)) + "\n")
	}
	if !containsPrivateKey(inSecret(fakeKey)) || containsPrivateKey(inSecret("-----BEGIN CERTIFICATE-----\n"+body)) {
		t.Error("a key in base64 is not told from a certificate")
	}
	for _, start := range []string{`{"k":"`, `{"k": "`, `{"ke": "`} {
		if !containsPrivateKey(inSecret(start + strings.ReplaceAll(fakeKey, "\n", `\n`))) {
			t.Errorf("no key is found in base64 after %s", start)
		}
	}
	if !containsPrivateKey([]byte("\xFF\xFE" + strings.Join(strings.Split(fakeKey, ""), "\x00"))) {
		t.Error("no key is found in UTF-16")
	}
	if containsPrivateKey([]byte(`if s == "` + header + `" { return parseTheTraditionalPrivateKeyOfOpenSSLFromItsBlock(s) }`)) {
		t.Error("code that mentions the header counts as a key")
	}
}

func TestAFileThatGitEncryptsIsWithheldAndNoFilterRuns(t *testing.T) {
	kept := repo.Files{".gitattributes": "vault/** filter=git-crypt\nvault/README !filter\n*.cfg filter=strongbox\n", "vault/README": "r"}
	p := repo.New(t, kept)
	p.Commit("Add", repo.Files{"vault/plan.txt": "old"})
	p.Git("config", "filter.git-crypt.clean", "touch ran; cat")
	p.Write(repo.Files{"vault/plan.txt": "private", "db.cfg": "private", "db.cfg.bak": "private"})
	l := mustList(t, CopyOptions{Project: p.Dir})
	wantCopy(t, l, kept)
	if diff := l.RecentDiff(t.Context(), 1<<20); strings.Contains(diff, "private") || repo.Exists(filepath.Join(p.Dir, "ran")) {
		t.Errorf("the filter ran, or the diff has the file:\n%s", diff)
	}
}

func TestMarkdownThatIsTooLargeToCheckIsNotReadAndNotShown(t *testing.T) {
	p := repo.New(t, repo.Files{"a": "a"})
	p.Write(repo.Files{"export.md": "", "b/bug.md": "", "b/evidence/log": "private"})
	for _, name := range []string{"export.md", "b/bug.md"} {
		if err := os.Truncate(filepath.Join(p.Dir, name), DefaultMaxFileBytes+1); err != nil {
			t.Fatal(err)
		}
	}
	l, err := List(t.Context(), CopyOptions{Project: p.Dir, Restricted: func(name string, _ []byte) bool {
		t.Errorf("%s was read", name)
		return false
	}})
	if err != nil {
		t.Fatal(err)
	}
	wantCopy(t, l, repo.Files{"a": "a"})
	wantSame(t, ReasonTooLarge, l.Screen("export.md"))
	wantSame(t, ReasonTooLarge, l.Screen("gone.md", git.Content{Mode: git.Regular, TooLarge: true}))
}

func TestTheTargetOfAWithheldLinkIsWithheld(t *testing.T) {
	kept := repo.Files{"web/.env.example": "PORT=80", "envs/README": "r"}
	p := repo.New(t, kept)
	p.Write(repo.Files{
		".env": "-> envs/mine", "envs/mine": "private", "web/.env": "-> .env.example", "customers": "-> data/all", "data/all/a": "private",
	})
	l := mustList(t, CopyOptions{Project: p.Dir, Withhold: []string{"customers/"}})
	wantCopy(t, l, kept)
	wantSame(t, ReasonSecret, l.Screen("envs/mine"))
}

func TestABackupOfARestrictedBugIsWithheldWithoutItsOwnMarking(t *testing.T) {
	p := repo.New(t, repo.Files{"a": "a"})
	p.Write(repo.Files{"hole.md": restrictedBug, "exploit.txt": "private", "exploit.txt.bak": "private"})
	l := mustList(t, CopyOptions{Project: p.Dir, RestrictedPaths: []string{p.Dir + "/exploit.txt"}})
	wantCopy(t, l, repo.Files{"a": "a"})
	// A diff or an old version can have a backup that is no longer on disk.
	wantSame(t, ReasonRestricted, l.Screen("hole.md.orig", git.Content{Mode: git.Regular, Data: []byte("the story")}))
}

func TestARunFolderThatAChangeRemovesIsWithheld(t *testing.T) {
	l := mustList(t, CopyOptions{Project: repo.New(t, repo.Files{"a": "a"}).Dir})
	reasons := l.ScreenEdits([]git.Edit{{Path: "out/run.json"}, {Path: "out/journal.jsonl"}, {Path: "out/verdict.md"}})
	wantSame(t, ReasonRunFolder, reasons["out/verdict.md"])
}

func TestTheGlobsOfAFolderCoverItsDependencies(t *testing.T) {
	p := repo.New(t, repo.Files{".gitignore": "node_modules/", "web/package.json": "{}"})
	p.Write(repo.Files{"web/node_modules/ours/a.js": "private", "web/node_modules/open/a.js": "open"})
	globs, err := glob.Compile("withhold", []string{"web/node_modules/ours"})
	if err != nil {
		t.Fatal(err)
	}
	rule := func(dir string) FolderRule { return map[string]FolderRule{"web": {Withhold: globs}}[dir] }
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir, FolderRule: rule}))
	wantSame(t, "open", once(t, c, ThrowawayOptions{Level: sandbox.CopyOnly}, "cat web/node_modules/*/a.js"))
}
