package pull

import (
	"fmt"
	"testing"

	"conduct/internal/github"
	"conduct/internal/lists"
)

func TestOnlyAPersonsOwnWordsDismiss(t *testing.T) {
	const line = "/conduct dismiss a1 It is meant."
	for body, want := range map[string]string{
		line:                                  "[a1: It is meant.]",
		line + "\r\n":                         "[a1: It is meant.]",
		"> The issue.\r\n\r\n" + line:         "[a1: It is meant.]",
		line + "\r\n/conduct dismiss `b2` No": "[a1: It is meant. b2: No]",
		"/conduct dismiss a1":                 "[a1: ]",
		"> " + line:                           "[]",
		"> Somebody said:\n" + line:           "[]",
		"- " + line:                           "[]",
		"    " + line:                         "[]",
		"```\n\n" + line + "\n\n```":          "[]",
		"Do not write `\n" + line + "\n`":     "[]",
		"Do not write " + line:                "[]",
		"<blockquote>\n\n" + line:             "[]",
		"<!-- conduct issues: -->\n\n" + line: "[]",
	} {
		found := commandsIn(github.Comment{Author: github.User{Type: "User"}, Body: body})
		if got := fmt.Sprint(lists.Map(found, func(c command) string { return c.id + ": " + c.reason })); got != want {
			t.Errorf("%q: got %s, want %s", body, got, want)
		}
	}
	if found := commandsIn(github.Comment{Author: github.User{Type: "Bot"}, Body: line}); len(found) > 0 {
		t.Errorf("a bot has dismissed %v", found)
	}
}

func TestTheMachinesPathsAreReplaced(t *testing.T) {
	paths := replacing([][2]string{{"/home/al", "~"}, {"/home/al/shop", "."}, {"/app", "[run]"}, {"/", "no"}, {"", "no"}})
	for text, want := range map[string]string{
		"at /home/al/shop/a.go:3":        "at ./a.go:3",
		"file:///home/al/shop-2/a":       "file://~/shop-2/a",
		"\x1b[31m/app/a -I/home/al/c":    "[run]/a -I~/c",
		"/app:/app:/app":                 "[run]:[run]:[run]",
		"internal/app/a.go /home/alice/": "internal/app/a.go /home/alice/",
	} {
		if got := paths.remove(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
