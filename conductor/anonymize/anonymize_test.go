package anonymize

import "testing"

func TestRemove(t *testing.T) {
	names := []string{"claude", "Anthropic", "gpt", "OpenAI", "gemini", "opus"}
	for _, tc := range []struct {
		text, want string
		unused     []string
	}{
		// An introduction is removed even where the project uses every name.
		{text: "As Claude, I think the loop is wrong.", want: "I think the loop is wrong."},
		{text: "Speaking as Claude Opus 4.5 by Anthropic, my view is this.", want: "my view is this."},
		{text: "As an AI model made by OpenAI, I agree.", want: "I agree."},
		{text: "I'm GPT-5.2, trained by OpenAI. The loop is wrong.", want: " The loop is wrong."},
		{text: "I, Gemini, read it.", want: "I read it."},
		{text: "Claude here: the loop is wrong.", want: " the loop is wrong."},
		{text: "The loop is wrong.\n— Gemini", want: "The loop is wrong."},
		{text: "As Claude (Anthropic), I agree.", want: "I agree."},
		{text: "As **Claude**, I agree.", want: "I agree."},
		{text: "As Claude, an AI assistant, I agree.", want: "I agree."},
		{text: "As Claude, Anthropic's AI model, I agree.", want: "I agree."},
		{text: "As Gemini, the loop looks wrong.", want: "the loop looks wrong."},
		{text: "The loop is wrong. This is Claude.", want: "The loop is wrong. "},
		{text: "Como Claude, acho que o laço está errado.", want: "acho que o laço está errado."},
		{text: "Ich bin Claude. Die Schleife ist falsch.", want: " Die Schleife ist falsch."},
		{text: "I agree with solver-2.", want: "I agree with [name removed]."},
		// A name that the project uses stays, and any other is removed.
		{text: "Use the Anthropic SDK, such as claude.New.", want: "Use the Anthropic SDK, such as claude.New."},
		{text: "Try another, such as Gemini, first. This is Gemini's limit.",
			want: "Try another, such as Gemini, first. This is Gemini's limit."},
		{text: "Use github.com/openai/tiktoken, says OpenAI.", unused: []string{"OpenAI"},
			want: "Use github.com/openai/tiktoken, says [name removed]."},
		{text: "Gemini says that OpenAI's client leaks.", unused: []string{"gemini"},
			want: "[name removed] says that OpenAI's client leaks."},
		{text: "Add openai.types and @anthropic-ai/sdk.", unused: names, want: "Add openai.types and @anthropic-ai/sdk."},
		{text: "See claude.ai or anthropic.claude.", unused: names, want: "See [name removed] or [name removed]."},
		{text: "gpt-5.2-codex and the corpus", unused: []string{"gpt", "opus"}, want: "[name removed] and the corpus"},
	} {
		if got := (Names{All: names, Unused: tc.unused, Roles: []string{"solver"}}).Remove(tc.text); got != tc.want {
			t.Errorf("%q became %q, want %q", tc.text, got, tc.want)
		}
	}
}
