package github

import (
	"fmt"
	"testing"
	"time"

	"conduct/fixtures/repo"
)

func TestRemotesAreRead(t *testing.T) {
	for url, want := range map[string]string{
		"https://github.com/acme/shop":              "github.com/acme/shop",
		"https://me:pw@GitHub.com/acme/shop.js.git": "github.com/acme/shop.js",
		"https://git.example:8443/acme/.github/":    "git.example:8443/acme/.github",
		"git@github.com:acme/shop.git":              "github.com/acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop":    "github.com/acme/shop",
		"https://github.com/acme/..":                "//",
		"https://github.com/acme/{repo}":            "//",
		"https://git.example/group/acme/shop":       "//",
		"/srv/acme/shop":                            "//",
	} {
		if got, _ := parseRemote(url); got.String() != want {
			t.Errorf("%q: got %s, want %s", url, got, want)
		}
	}
}

func TestRepositoriesAreInTheOrderOfGH(t *testing.T) {
	t.Setenv("GH_HOST", "")
	t.Setenv("GH_REPO", "")
	p := repo.New(t, nil)
	for _, name := range []string{"friend", "origin", "upstream"} {
		p.Git("remote", "add", name, "git@h:"+name+"/shop")
	}
	want := func(order string) {
		t.Helper()
		if got := fmt.Sprint(projectRepositories(t.Context(), p.Dir)); got != order {
			t.Errorf("got %s, want %s", got, order)
		}
	}
	want("[h/upstream/shop h/origin/shop h/friend/shop]")
	p.Git("config", "remote.friend.gh-resolved", "base")
	t.Setenv("GH_REPO", "named/shop")
	want("[github.com/named/shop h/friend/shop h/upstream/shop h/origin/shop]")
}

func TestAThreadIsANumberOrAURLOfItsKind(t *testing.T) {
	for text, want := range map[string]int{
		"12": 12, "#12": 12, "https://github.com/a/b/pull/12": 12, " https://github.com/a/b/pull/12/files?w=1#top\n": 12,
		"0": 0, "-1": 0, "12x": 0, "https://github.com/a/b/issues/12": 0, "https://github.com/a/b/pull/12 and more": 0,
	} {
		if got, _ := parseThread(PullRequest, text); got.Number != want {
			t.Errorf("%q: got %d, want %d", text, got.Number, want)
		}
	}
}

func TestARateLimitIsToldFromARefusal(t *testing.T) {
	for output, want := range map[string]string{
		"HTTP/2.0 403 Forbidden\nRetry-After: 7\r\n\r\n{}":                                      "7s true",
		"HTTP/2.0 403 Forbidden\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 130\r\n\r\n{}":  "30s true",
		"HTTP/2.0 403 Forbidden\n\r\n{\"message\": \"You exceeded a secondary rate limit.\"}":   "1m0s true",
		"HTTP/2.0 403 Forbidden\nX-Ratelimit-Remaining: 40\r\nX-Ratelimit-Reset: 130\r\n\r\n{}": "1m0s false",
		"HTTP/2.0 200 OK\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 130\r\n\r\n{}":         "0s false",
	} {
		r, ok := parseReply([]byte(output))
		if !ok {
			t.Fatalf("%q is no reply", output)
		}
		if got := fmt.Sprint(r.rateLimit(time.Unix(100, 0))); got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}
