package proof

import (
	"testing"

	"conduct/internal/git"
)

func TestReadingASourceFileDiffersFromRunningIt(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			`assert "+" in open("src/add.py").read()`, `fs.readFileSync(path.join(__dirname, '..', 'add.py'), 'utf8')`,
			`os.ReadFile("add.py")`,
			`(ROOT / "add.py").read_text()`, `grep -q 'a + b' src/add.py`, `grep -q fixed "add.py" || exit 1`, "//go:embed add.py",
		},
		false: {
			`./add.py 1 2 | grep -qx 3`, `grep -q 3 <<< "$(python3 add.py 1 2)"`, `subprocess.Popen(["python3", "add.py"])`,
			`run(stdin=open("in.txt"), args=["add.py"])`, `run(["add.py"], stdin=open("in.txt"))`, `open("test_add.py")`,
			`grep -q 3 out && python3 add.py`, `grep -q "usage: add.py FILE" out`,
		},
	} {
		for _, line := range lines {
			written := &Test{edits: []git.Edit{{New: git.Content{Data: []byte(line + "\nmore\n")}}}}
			if written.readsAsText("src/add.py") != want || (&Test{command: line}).readsAsText("src/add.py") != want {
				t.Errorf("%s: reading the source should be %v", line, want)
			}
		}
	}
}
