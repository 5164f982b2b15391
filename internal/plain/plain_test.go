package plain

import (
	"encoding/json"
	"os/exec"
	"testing"
)

func TestTextKeepsOnlyText(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[31mred\x1b[0m\r\n":        "red\n",
		"\x1b]52;c;c2VjcmV0\aclipboard": "clipboard",
		"a\u009bb\u202ec\x00\x08":       "abc",
		"caf\xe9\tand 日本語":              "caf\uFFFD\tand 日本語",
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestShellGivesOneWord(t *testing.T) {
	for _, word := range []string{"", "a,b:c", "two words", "it's", "a$(echo b)c", "a`echo b`;c", "*", "~", "a\nb"} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+Shell(word)).Output()
		if err != nil || string(out) != "["+word+"]" {
			t.Errorf("the shell read %q as %q, %v", word, out, err)
		}
	}
}

func TestJSONEscapesWithoutChangingTheValue(t *testing.T) {
	const value = "é\u009b\u202e\x7f"
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	var back string
	if safe := JSON(data); string(safe) != `"é\u009b\u202e\u007f"` || json.Unmarshal(safe, &back) != nil || back != value {
		t.Errorf("got %s, which reads as %q", safe, back)
	}
}
