package checks_test

import (
	"testing"
	"testing/fstest"

	"conduct/conductor/checks"
)

func (f files) fs() fstest.MapFS {
	project := fstest.MapFS{}
	for name, text := range f {
		project[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return project
}

func TestInspect(t *testing.T) {
	project := files{
		"package.json": `{"scripts": {"test": "npm run inner", "inner": "echo ok", "empty": "",
			"loop": "npm run loop", "real": "jest", "soft": "jest || true"}}`,
		"web/package.json": `{"scripts": {"test": "vitest run"}}`,
		"Makefile":         "GO := go\n.PHONY: idle\nidle: quiet\n\t@echo $(GO)\nquiet: ; @true\nreal:\n\t$(GO) test ./...\nsoft:\n\t-jest\n",
		"empty.sh":         "#!/bin/sh\n# nothing yet\n",
		"early.sh":         "exit 0\njest\n",
		"test_marker.sh":   "#!/usr/bin/env bash\nif [[ ! -f fixed ]]; then echo missing; exit 1; fi\n",
		"strict.sh":        "set -e\njest\necho done\n",
		"add.sh":           "echo $(($1 + $2))\n",
		"test_add.sh":      ". ./assert.sh\nequal $(sh add.sh 1 2) 3\necho passed\n",
		"tool.py":          "#!/usr/bin/env python3\nprint('a', work())\n",
		"test_empty.py":    "# later\n",
		"test/ok.js":       "console.log('3 tests passed');\nprocess.exit(0);\n",
		"hello.py":         "print('helo')\n",
		"lenient.sh":       "set -euo pipefail\ncd web\njest || true\n",
		"logged.sh":        "set -euo pipefail\njest | tee log\n",
		"loose.sh":         "jest\necho done\n",
		"test_case.sh":     "case $(sh add.sh 1 2) in 3) ;; *) exit 1;; esac\n",
	}.fs()
	for want, lines := range map[string][]string{
		"idle": {"", "true", "exit 1", "echo ok && exit 0", "npm test", "npm run empty", "npm run loop", "make idle", "./empty.sh",
			"sh early.sh", "bash -c 'echo ok'", "env A=1 /bin/true", "true || jest", "sh -eu empty.sh",
			"python3 test_empty.py", "node test/ok.js", "node -e ''", `python3 -c 'import sys; print("ok"); sys.exit(0)'`},
		"looks": {"./test_marker.sh", "test -f fixed", "[ -e a ] && cat a", "grep -q fixed main.go", "sh -c 'ls fixed'", "timeout 5 stat fixed"},
		"masked": {"jest || true", "jest; exit 0", "jest; echo done", "npm run soft", "make soft", "go test ./... 2>&1 | tee log",
			"cd . && npm run soft", "(jest || true)", "jest &", "if jest; then echo ok; else echo failed; fi", "bash lenient.sh", "sh loose.sh"},
		"works": {"npm run real", "cd web && npm test", "make real", "make unknown", "sh strict.sh", "./tool.py", `test -z "$(gofmt -l .)"`,
			"sh test_add.sh", `[ "$(sh add.sh 1 2)" = 3 ]`, "$RUNNER", "jest || exit 1; echo ok", "jest && echo ok", "if then",
			"bash logged.sh", "sh -e loose.sh", "sh test_case.sh", "jest | grep -q passed", "python3 hello.py | grep -q hello",
			"jest || { echo failed; false; }", "if jest; then echo ok; else fail; fi", "jest & wait $!",
			"python3 -c 'import app'", "node --test test/ok.js"},
	} {
		for _, line := range lines {
			script := checks.Inspect(project, line)
			got := "works"
			switch {
			case script.Idle():
				got = "idle"
			case !script.RunsCode():
				got = "looks"
			case script.Masked:
				got = "masked"
			}
			if got != want {
				t.Errorf("%q: %s, want %s (%+v)", line, got, want, script)
			}
		}
	}
}
