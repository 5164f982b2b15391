package privacy_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/privacy"
	"conduct/fixtures/repo"
	"conduct/internal/git"
	"conduct/sandbox/snapshot"
)

const localOnly = "local_only = true\n"

func TestTheSettingsOfEveryFolderCount(t *testing.T) {
	outer := repo.Plain(t, repo.Files{"conduct.toml": `withhold = ["p/top.txt"]`})
	p := outer.In("p")
	p.Write(repo.Files{
		"billing/conduct.toml": localOnly + `withhold = ["cards.csv"]`,
		"[id]/conduct.toml":    `withhold = ["/data", "*.sql"]`,
		"broken/conduct.toml":  "local-only = true",
	})
	names := []string{"top.txt", "a.sql", "billing/a.go", "billing/cards.csv", "[id]/data", "[id]/x/data", "[id]/x/a.sql", "broken/a", "was/a"}
	always := map[string]string{
		"top.txt": snapshot.ReasonGlob, "[id]/data": snapshot.ReasonGlob, "[id]/x/a.sql": snapshot.ReasonGlob,
		"broken/a": snapshot.ReasonBadSettings,
	}
	local := map[string]string{"billing/cards.csv": snapshot.ReasonGlob}
	cloud := map[string]string{"billing/a.go": snapshot.ReasonLocalOnly, "billing/cards.csv": snapshot.ReasonLocalOnly}
	withOld := map[string]string{"billing/a.go": snapshot.ReasonLocalOnly, "billing/cards.csv": snapshot.ReasonLocalOnly}
	withOld["was/a"] = snapshot.ReasonLocalOnly
	removed := git.Edit{Path: "was/conduct.toml", Old: git.Content{Mode: git.Regular, Data: []byte(localOnly)}}
	for name, c := range map[string]struct {
		question  privacy.Question
		localOnly bool
		withheld  map[string]string
	}{
		"started above":       {withheld: cloud},
		"started there":       {privacy.Question{Places: []string{p.Dir + "/billing"}}, true, local},
		"a file from there":   {privacy.Question{Places: []string{p.Dir + "/billing/conduct.toml"}}, true, local},
		"removed by a change": {privacy.Question{Edits: []git.Edit{removed}}, false, withOld},
		"decided earlier":     {privacy.Question{Earlier: privacy.Decided{LocalFolders: []string{"was"}}}, false, withOld},
		"in an old checkout":  {privacy.Question{OldCheckout: repo.Plain(t, repo.Files{"was/conduct.toml": localOnly}).Dir}, false, withOld},
	} {
		c.question.Project = p.Dir
		rules, err := privacy.Ask(c.question)
		if err != nil {
			t.Fatal(err)
		}
		got, err := snapshot.WithheldAmong(rules.Apply(snapshot.CopyOptions{Project: p.Dir}), names)
		for file, reason := range always {
			c.withheld[file] = reason
		}
		if diff := cmp.Diff(c.withheld, got); diff != "" || err != nil || rules.LocalOnly != c.localOnly {
			t.Errorf("%s: local-only is %v, error %v (-want +got)\n%s", name, rules.LocalOnly, err, diff)
		}
	}
}
