package revisions

import (
	"fmt"
	"strings"
	"testing"

	"conduct/fixtures/repo"
)

const marked = "---\nvisibility: restricted\n---\n"

// fakeKey is built from parts, so that conduct's own copy of this file is not withheld.
var fakeKey = "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIESECRET" + strings.Repeat("MIIE", 16) + "\n"

// everything returns all that a seat can get about any commit and any file of the copy.
func everything(t *testing.T, p repo.Project) string {
	t.Helper()
	r, ctx := reader(t, p, "HEAD"), t.Context()
	var text strings.Builder
	for _, path := range append(r.copy.Paths(), "") {
		text.WriteString(said(r.Log(ctx, path)) + said(r.Blame(ctx, path, 0, 0)))
		for id := range strings.FieldsSeq(p.Git("rev-list", "--all")) {
			text.WriteString(said(r.Show(ctx, id, path)))
		}
	}
	return text.String()
}

func TestHiddenTextNeverAppears(t *testing.T) {
	text := filler("settings")
	secret := text + "SECRET=1\n"
	move := func(p repo.Project, from string, files repo.Files) {
		p.Remove(from)
		p.Commit("Move", files)
	}
	for name, build := range map[string]func(p repo.Project){
		"a withheld file, and the message of its commit": func(p repo.Project) {
			p.Commit("Set the SECRET", repo.Files{".env": secret, "code": "2\n"})
		},
		"a deleted file": func(p repo.Project) {
			p.Commit("Add", repo.Files{"gone": secret, "code": "2\n"})
			move(p, "gone", repo.Files{"code": "3\n"})
		},
		"a file that was .env, some commits before it was cleaned": func(p repo.Project) {
			p.Commit("Add", repo.Files{"SECRET.env": secret})
			move(p, "SECRET.env", repo.Files{"config": secret + "a\n"})
			p.Commit("Edit", repo.Files{"config": secret + "b\n"})
			p.Commit("Clean", repo.Files{"config": text})
		},
		"a withheld file whose harmless name is in use again": func(p repo.Project) {
			p.Commit("Add", repo.Files{"config": secret})
			move(p, "config", repo.Files{".env": secret + "a\n"})
			p.Commit("Add again", repo.Files{"config": "new\n"})
		},
		"a file that was copied to a withheld one and cleaned": func(p repo.Project) {
			p.Commit("Add", repo.Files{"config": secret})
			p.Commit("Other work", repo.Files{"code": "2\n"})
			p.Commit("Split", repo.Files{"config": "new\n", ".env": secret + "a\n"})
		},
		"an exact copy of a withheld file": func(p repo.Project) {
			p.Commit("Add", repo.Files{".env": secret})
			p.Commit("Copy", repo.Files{"config": secret})
			p.Commit("Clean", repo.Files{"config": text, ".env": "other\n"})
		},
		"a withheld file that git has only under a harmless name": func(p repo.Project) {
			p.Commit("Add", repo.Files{"config": secret})
			p.Commit("Clean", repo.Files{"config": text})
			p.Write(repo.Files{".env": secret})
		},
		"a glob": func(p repo.Project) {
			p.Commit("Add", repo.Files{"data": secret})
			move(p, "data", repo.Files{"private/data": secret, "data": "x\n", "conduct.toml": `withhold = ["private/**"]`})
		},
		"a private key in an old version, and in a message": func(p repo.Project) {
			p.Commit("Add the SECRET key", repo.Files{"code": "1\n" + fakeKey})
			p.Commit("Edit", repo.Files{"other": "1\n"})
			p.Commit("Clean", repo.Files{"code": "1\n"})
			p.Commit("Paste\n\n"+fakeKey, repo.Files{"code": "2\n"})
		},
		"a private key in a large commit": func(p repo.Project) {
			files := repo.Files{"code": "1\n" + fakeKey}
			for i := range maxScreenedChanges {
				files[fmt.Sprint("many/", i)] = fmt.Sprint(i)
			}
			p.Commit("Add", files)
			move(p, "many", repo.Files{"code": "1\n"})
		},
		"a bug in a large commit, which is no longer restricted": func(p repo.Project) {
			files := repo.Files{"hole.md": marked, "code": "2\n"}
			for i := range maxScreenedChanges {
				files[fmt.Sprint("many/", i)] = fmt.Sprint(i)
			}
			p.Commit("Report the SECRET", files)
			move(p, "many", repo.Files{"hole.md": text})
		},
		"a bug that is no longer restricted": func(p repo.Project) {
			p.Commit("Report the SECRET", repo.Files{"hole.md": marked + secret, "code": "SECRET\n"})
			p.Commit("Publish", repo.Files{"hole.md": text, "code": "1\n"})
		},
		"a bug that was marked later, and deleted": func(p repo.Project) {
			p.Commit("Report the SECRET", repo.Files{"hole.md": secret, "code": "2\n"})
			p.Commit("Mark", repo.Files{"hole.md": marked + secret})
			move(p, "hole.md", nil)
		},
		"the evidence of a deleted bug": func(p repo.Project) {
			p.Commit("Report", repo.Files{"bugs/1/bug.md": marked})
			p.Commit("Add SECRET evidence", repo.Files{"bugs/1/poc": secret})
			move(p, "bugs", repo.Files{"poc": text})
		},
		"a merge": func(p repo.Project) {
			p.Git("checkout", "-qb", "side")
			p.Commit("Add", repo.Files{"_reversa_bugs/a": secret, "code": "2\n"})
			p.Git("checkout", "-q", "main")
			p.Git("merge", "-q", "--no-ff", "-m", "Merge the SECRET", "side")
		},
		"a local-only folder": func(p repo.Project) {
			p.Commit("Add a SECRET", repo.Files{"inner/conduct.toml": "local_only = true", "inner/f": secret, "code": "2\n"})
		},
		"another branch": func(p repo.Project) {
			p.Git("checkout", "-qb", "side")
			p.Commit("SECRET", repo.Files{"code": secret})
			p.Git("checkout", "-q", "main")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := repo.New(t, repo.Files{"code": "1\n"})
			build(p)
			all := everything(t, p)
			wantNotIn(t, all, "SECRET", ".env", errUnreadable.Error())
			wantIn(t, all, "First commit")
		})
	}
}

func TestACommitWithAWithheldFileKeepsItsOtherChanges(t *testing.T) {
	p := repo.New(t, repo.Files{"code": "1\n"})
	p.Commit("Set the token", repo.Files{".npmrc": "token", "code": "2\n"})
	wantIn(t, said(reader(t, p, "HEAD").Show(t.Context(), "HEAD", "")), noMessage, "-1\n+2")
}

func TestTheRestOfTheRepositoryIsHidden(t *testing.T) {
	secret := filler("settings") + "SECRET=1\n"
	p := repo.New(t, repo.Files{"app/code": "1\n", "SECRET-sibling": "SECRET\n", ".env": secret, "SECRET-name": filler("moving")})
	p.Commit("Edit the code", repo.Files{"app/code": "2\n", "SECRET-sibling": "SECRET 2\n"})
	p.Commit("Report the SECRET", repo.Files{"app/code": "3\n", "bugs/hole.md": marked})
	p.Remove(".env", "SECRET-name")
	p.Commit("Move", repo.Files{"app/config": secret, "app/moved": filler("moving")})
	p.Commit("Clean", repo.Files{"app/config": "clean\n"})
	all := everything(t, p.In("app"))
	wantNotIn(t, all, "SECRET", "app/", errUnreadable.Error())
	wantIn(t, all, "Edit the code", "--- a/code")
}

func TestWhatIsHiddenGetsTheAnswerOfWhatDoesNotExist(t *testing.T) {
	p := repo.New(t, repo.Files{"code": "1\n", ".env": "SECRET\n"})
	restricted := p.Commit("Report", repo.Files{"hole.md": marked, "code": "2\n"})
	studied := p.Commit("Edit", repo.Files{"code": "3\n"})
	p.Git("tag", "v1")
	later := p.Commit("Later", repo.Files{"code": "4\n"})
	p.Write(repo.Files{"code": "5\n"})
	p.Git("stash")
	id := func(revision string) string { return strings.TrimSpace(p.Git("rev-parse", revision)) }
	r, ctx := reader(t, p, studied), t.Context()
	for _, revision := range []string{
		"0123456789", restricted, restricted + "^", "HEAD^", later, later + "^", "main", "v1", "stash", id("stash"), "@{1}", "HEAD@{1}",
		":.env", "HEAD:.env", ":/Report", "HEAD^{tree}", id("HEAD^{tree}"), id("HEAD:.env"), "--all", "HEAD~9", "HEAD^2", "HEAD\n", "",
	} {
		if got := said(r.Show(ctx, revision, "")); got != said("", errNoCommit) {
			t.Errorf("show %q: %s", revision, got)
		}
	}
	for _, path := range []string{"missing", ".env", "hole.md", "../x", "*", ":(top).env", "--all", ".git/config", p.Dir + "/code", "/"} {
		for _, got := range []string{said(r.Log(ctx, path)), said(r.Blame(ctx, path, 0, 0)), said(r.Show(ctx, "HEAD", path))} {
			if got != said("", errNoPath) {
				t.Errorf("%q: %s", path, got)
			}
		}
	}
	wantIn(t, said(r.Show(ctx, "HEAD", "")), "commit "+studied)
	wantNotIn(t, said(r.Log(ctx, "")), restricted[:7], later[:7])

	r.options.Withhold = []string{"code"}
	wantIn(t, said(r.Log(ctx, "code")), errNoPath.Error())
	wantIn(t, said(r.Show(ctx, "HEAD", "")), errNoCommit.Error())
}
