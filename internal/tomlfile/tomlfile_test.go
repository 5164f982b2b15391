package tomlfile_test

import (
	"strings"
	"testing"

	"conduct/internal/fault"
	"conduct/internal/tomlfile"
)

type file struct {
	LocalOnly bool `toml:"local_only"`
	Harness   map[string]struct {
		Command []string
		Env     map[string]string
	}
	Criteria []struct{ Name string }
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"# note\n\nlocal-only = true\n":                           `f.toml:3: unknown key "local-only"; the nearest known key is "local_only"`,
		"[harness.a]\ncommand = [\n'x',\n]\ncomand = [\n'y',\n]":  `f.toml:5: unknown key "harness.a.comand"; the nearest known key is "command"`,
		"[[criteria]]\nname = 'a'\n[[criteria]]\nnome = 'b'\n":    `f.toml:4: unknown key "criteria.nome"; the nearest known key is "name"`,
		"local_only = true\n[harnes.a]\ncommand = ['x']\n":        `f.toml:2: unknown key "harnes"; the nearest known key is "harness"`,
		"local_only = true\nLOCAL_ONLY = false\n":                 `f.toml:2: unknown key "LOCAL_ONLY"`,
		"\nlocal_only = 'yes'\n":                                  `f.toml:2: key "local_only": incompatible types`,
		"local_only = true\n\n[harness.a]\ncommand = my-agent\n#": `f.toml:4: `,
	} {
		_, err := tomlfile.Decode("f.toml", text, new(file))
		if !fault.Is(err, fault.BadInput) || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestMapsTakeAnyKey(t *testing.T) {
	var got file
	_, err := tomlfile.Decode("f.toml", "[harness.Mine]\nenv = { MY_MODE = 'batch' }\n", &got)
	if err != nil || got.Harness["Mine"].Env["MY_MODE"] != "batch" {
		t.Errorf("got %+v, %v", got, err)
	}
}
