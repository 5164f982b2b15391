package harness_test

import (
	"fmt"
	"strings"
	"testing"

	"conduct/harness"
)

// The streams in this file are scripted.

func claudeText(id, text string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"content":[{"type":"text","text":%q}]}}`, id, text)
}

func claudeTool(name, input string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":"t","content":[{"type":"tool_use","name":%q,"input":%s}]}}`, name, input)
}

func claudeResult(text string) string { return fmt.Sprintf(`{"type":"result","result":%q}`, text) }

func codexText(text string) string {
	return fmt.Sprintf(`{"type":"item.completed","item":{"type":"agent_message","text":%q}}`, text)
}

func opencodeText(text string) string { return fmt.Sprintf(`{"type":"text","part":{"text":%q}}`, text) }

func printLines(lines ...string) string {
	return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND\n"
}

const (
	opencodeStart = `{"type":"step_start"}`
	opencodeTool  = `{"type":"tool_use","part":{"tool":"read"}}`
	opencodeStop  = `{"type":"step_finish","part":{"reason":"stop","tokens":{"input":1}}}`
)

func TestTheAnswerIsFoundInTheWholeStreamButNotInADraft(t *testing.T) {
	const whole, start, end, draft = `{"note":"hi"}`, `{"note":"h`, `i"}`, `{"note":"draft"}`
	const codexTool = `{"type":"item.started","item":{"type":"command_execution"}}`
	for name, c := range map[string]struct {
		lines []string
		found bool
	}{
		"claude: the result has the first piece": {[]string{claudeText("a", start), claudeText("a", end), claudeResult(start)}, true},
		"claude: the result is empty":            {[]string{claudeText("a", whole), claudeResult("")}, true},
		"claude: only the result is whole":       {[]string{claudeText("a", `{"note":`), claudeResult(whole)}, true},
		"claude: continued in a second message":  {[]string{claudeText("a", start), claudeText("b", end), claudeResult(end)}, true},
		"claude: the result has the draft":       {[]string{claudeText("a", draft), claudeText("a", whole), claudeResult(draft)}, true},
		"claude: only in its answer tool":        {[]string{claudeTool("StructuredOutput", whole), claudeResult("Done.")}, true},
		"claude: a draft, then a broken answer":  {[]string{claudeText("a", draft), claudeText("a", start), claudeResult(draft)}, false},
		"claude: a draft, then work":             {[]string{claudeText("a", draft), claudeTool("Read", "{}"), claudeResult("No.")}, false},
		"claude: the input of another tool":      {[]string{claudeTool("Write", whole), claudeResult("No.")}, false},
		"codex: a last remark":                   {[]string{codexText(whole), codexText("Done.")}, true},
		"codex: started again":                   {[]string{codexText(`{"note":`), codexText(whole)}, true},
		"codex: a draft, then work":              {[]string{codexText(draft), codexTool, codexText("No.")}, false},
		"opencode: two parts":                    {[]string{opencodeStart, opencodeText(start), opencodeText(end), opencodeStop}, true},
		"opencode: a draft in an earlier step":   {[]string{opencodeText(draft), opencodeStart, opencodeText("No."), opencodeStop}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dialect, _, _ := strings.Cut(name, ":")
			f := newFixture(t, "dialect = '"+dialect+"'", printLines(c.lines...))
			mine, _ := f.catalog.Get("mine")
			r, err := mine.Run(t.Context(), f.call)
			if err != nil || c.found && string(r.Answer) != whole || !c.found && r.Status != harness.InvalidOutput {
				t.Errorf("got %s %s: %s (%v)", r.Status, r.Answer, r.Message, err)
			}
		})
	}
}

func TestACLIThatIsStillWorkingIsNotEnded(t *testing.T) {
	last := printLines(opencodeText(`{"note":"hi"}`), opencodeStop)
	for name, script := range map[string]string{
		"stop with a tool call": printLines(opencodeStart, opencodeTool, opencodeStop) + "sleep 0.5\n" + printLines(opencodeStart) + last,
		"a step after the last": printLines(opencodeStart, opencodeStop, opencodeStart) + "sleep 0.5\n" + last,
	} {
		t.Run(name, func(t *testing.T) { newFixture(t, "dialect = 'opencode'\nlinger = '100ms'", script).wantNote("hi") })
	}
}
