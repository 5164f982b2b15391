package view

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"conduct/internal/plain"
)

const verdict = "---\nrun: x\n---\n\n# Title\n\n> **Scripted.**\n\n## Next\n\n" +
	"Resume it with the flag that is named `--retry-failed` to *ask* 1 \\* 2 &lt;again>.\n\n" +
	"- one\n  1. nested\n- two\n  ```\n  conduct resume 20260102-100000-abcd --retry-failed --yes\n  ```\n\n" +
	"| Seat | Reason |\n| --- | --- |\n| solver-1 | names the cause and the line that shows it |\n\n" +
	"| Seat | Harness | Model | Status |\n| --- | --- | --- | --- |\n| solver-1 | opencode | provider/a-long-name | invalid-output |\n"

func TestLayOut(t *testing.T) {
	want := `Title
━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━

▌ Scripted.

Next ───────────────────────────────────────

Resume it with the flag that is named
--retry-failed to ask 1 * 2 <again>.

• one
  1. nested
• two
    conduct resume 20260102-100000-abcd --retry-failed --yes

Seat      Reason
solver-1  names the cause and the line that
          shows it

solver-1
  Harness  opencode
  Model    provider/a-long-name
  Status   invalid-output
`
	if diff := cmp.Diff(want, layOut(verdict, 44, Painter{})); diff != "" {
		t.Error(diff)
	}
	painted := layOut(verdict, 44, Painter{enabled: true})
	if painted == want || ansi.Strip(painted) != want {
		t.Errorf("colour must add styles and nothing else:\n%s", painted)
	}
}

func TestNoEscapePasses(t *testing.T) {
	ownStyles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for _, escape := range []string{
		"\x1b[2J", "\x1b]52;c;x\x07", "\u009b2J", "\r", "\u202e", "&#27;[2J", "&#x1b;]0;x&#7;", "&#13;", "&#x202e;", "&rlm;",
	} {
		for _, form := range []string{
			"a_b", "# a_b", "`a_b`", "```\na_b\n```", "[a](b_c)", "![a_b](c)", "<i a=_>", "| a_b |\n|-|\n| c_d |", "> - **a_b**",
		} {
			source := strings.ReplaceAll(form, "_", escape)
			var piped bytes.Buffer
			Print(&piped, []byte(source))
			for _, got := range []string{ownStyles.ReplaceAllString(layOut(source, 40, Painter{enabled: true}), ""), piped.String()} {
				if got != plain.Text(got) {
					t.Errorf("%q came out as %q", source, got)
				}
			}
		}
	}
	if got := layOut("a&#27;[8mb", 40, Painter{}); strings.Contains(got, "\x1b") {
		t.Errorf("a style of the text's own came out as %q", got)
	}
}

func TestAPipeGetsTheMarkdown(t *testing.T) {
	var out bytes.Buffer
	Print(&out, []byte(verdict))
	if out.String() != verdict {
		t.Error(out.String())
	}
}
