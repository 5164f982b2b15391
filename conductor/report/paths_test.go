package report

import (
	"bytes"
	"testing"
)

func TestWithoutPaths(t *testing.T) {
	folders := []Folder{
		{Path: "/home/ann_b/", Name: "~"},
		{Path: "/home/ann_b/my shop", Name: "[project]"},
		{Path: "/home/ann_b/.cache", Pattern: "/work/*/copy", Name: "[copy]"},
		{Path: "/app", Name: "[app]"},
		{Path: "/", Name: "[root]"},
		{Name: "[unset]"},
	}
	for text, want := range map[string]string{
		"see /home/ann_b/notes and /home/ann_b.":    "see ~/notes and ~.",
		"at pay (/home/ann_b/my shop/src/a.js:3)":   "at pay ([project]/src/a.js:3)",
		"file:///home/ann_b/my%20shop/a.js":         "file://[project]/a.js",
		`\/home\/ann\_b\/my\ shop\/a.js`:            `[project]\/a.js`,
		"cc -I/home/ann_b/include":                  "cc -I~/include",
		"/home/\x1b[1mann_b\x1b[0m/a":               "~/a",
		"/home/ann_b/.cache/work/2026-k3f9/copy/a":  "[copy]/a",
		"/home/ann_b/my shop-old/a":                 "~/my shop-old/a",
		"cut at /home/ann…":                         "cut at …",
		"/app/a.js, src/app/a.js and /apple":        "[app]/a.js, src/app/a.js and /apple",
		"/home/ann_b/app/a.js":                      "~/app/a.js",
		"/usr/lib/a.so, /home/ann_b2 and 1/2 of it": "/usr/lib/a.so, /home/ann_b2 and 1/2 of it",
	} {
		if got := WithoutPaths(Document{Title: text}, folders).Title; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestWithoutPathsReachesEveryBlockOfACopy(t *testing.T) {
	d := documentFullOf("/home/ann/a.txt")
	d.Add(Collapsed{Summary: "more", Blocks: documentFullOf("/home/ann/b.txt").Blocks})
	before := HTML(d)
	if page := HTML(WithoutPaths(d, []Folder{{Path: "/home/ann", Name: "~"}})); bytes.Contains(page, []byte("/home/ann")) {
		t.Errorf("the path is still in:\n%s", page)
	}
	if !bytes.Contains(before, []byte("/home/ann/b.txt")) || !bytes.Equal(HTML(d), before) {
		t.Error("the document itself has no path")
	}
}
