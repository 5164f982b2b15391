package github

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
)

const publicHost = "github.com"

// Repository is a repository on a GitHub host.
type Repository struct{ Host, Owner, Name string }

func (r Repository) String() string { return r.Host + "/" + r.Owner + "/" + r.Name }

// Kind is the part of a thread's URL that says what it is.
type Kind string

// The kinds of thread.
const (
	PullRequest Kind = "pull"
	Issue       Kind = "issues"
)

// Thread is a pull request or an issue.
type Thread struct {
	Repository
	Kind   Kind
	Number int
}

// URL returns the address of the thread's page.
func (t Thread) URL() string { return fmt.Sprintf("https://%s/%s/%d", t.Repository, t.Kind, t.Number) }

const (
	hostPattern   = `(\w[\w.-]*(?::\d+)?)`
	namesPattern  = `(\w[\w.-]*)/([\w.-]*?[\w-])`
	numberPattern = `([1-9]\d{0,8})`
)

// Locate finds the thread that a user means by a number or a URL. It must be in one of the project's own repositories,
// and a number means the one that gh would choose. Nothing is sent.
func Locate(ctx context.Context, project string, kind Kind, text string) (Thread, error) {
	thread, ok := parseThread(kind, text)
	if !ok {
		return thread, fault.Usage("%q is neither a number nor a URL such as https://github.com/OWNER/NAME/%s/12", text, kind)
	}
	if err := requireGH(); err != nil {
		return thread, err
	}
	own := projectRepositories(ctx, project)
	if len(own) == 0 {
		return thread, fault.Usage("%s has no git remote that names a repository on GitHub", project).
			Hint("run conduct in a clone, or set GH_REPO=OWNER/NAME")
	}
	if thread.Host != "" {
		wanted := thread.Repository
		named := lists.Filter(own, func(r Repository) bool { return strings.EqualFold(r.String(), wanted.String()) })
		if len(named) == 0 {
			return thread, fault.Usage("%s is not in this project's repository, %s", thread.URL(), own[0]).
				Hint("run conduct in a clone of %s, or add that as a remote", wanted)
		}
		own = named
	}
	i := slices.IndexFunc(own, func(r Repository) bool { return knowsHost(ctx, r.Host) })
	if i < 0 {
		return thread, fault.Refused("gh is not logged in to %s, the host of the project's remote", own[0].Host).
			Hint("gh auth login --hostname %s\nIf that name is an alias in your SSH settings, set GH_REPO=OWNER/NAME instead.", own[0].Host)
	}
	thread.Repository = own[i]
	return thread, nil
}

// parseThread leaves the repository empty if text is only a number.
func parseThread(kind Kind, text string) (Thread, bool) {
	pattern := `^(?:#|https://(?:www\.)?` + hostPattern + `/` + namesPattern + `/` + string(kind) + `/)?` + numberPattern + `(?:[/?#]\S*)?$`
	found := regexp.MustCompile(pattern).FindStringSubmatch(strings.TrimSpace(text))
	if found == nil {
		return Thread{}, false
	}
	number, _ := strconv.Atoi(found[4])
	return Thread{Repository{found[1], found[2], found[3]}, kind, number}, true
}

// parseRemote reads the URL of a git remote. An SSH port says nothing about the API, so it is dropped.
func parseRemote(url string) (Repository, bool) {
	for _, start := range []string{
		`https?://(?:[^@/]*@)?(?:www\.)?` + hostPattern + `/`,
		`(?:ssh|git)://(?:[^@/]*@)?(?:ssh\.)?(\w[\w.-]*)(?::\d+)?/`,
		`(?:[^@/]*@)?(\w[\w.-]*):/?`,
	} {
		if found := regexp.MustCompile(`^` + start + namesPattern + `(?:\.git)?/?$`).FindStringSubmatch(url); found != nil {
			return Repository{strings.ToLower(found[1]), found[2], found[3]}, true
		}
	}
	return Repository{}, false
}

// projectRepositories lists the repositories of the project's remotes, in gh's order of preference.
func projectRepositories(ctx context.Context, project string) []Repository {
	var urls []string
	if named := os.Getenv("GH_REPO"); named != "" {
		urls = append(urls, "https://"+cmp.Or(os.Getenv("GH_HOST"), publicHost)+"/"+named, "https://"+named, named)
	}
	repo := git.Repo{Dir: project}
	listed, _ := repo.Line(ctx, "remote") // A folder that is no repository has no remote.
	remotes := strings.Fields(listed)
	defaults := lists.Filter(remotes, func(name string) bool {
		resolved, _ := repo.Line(ctx, "config", "--get", "remote."+name+".gh-resolved")
		return resolved == "base"
	})
	for _, name := range slices.Concat(defaults, []string{"upstream", "github", "origin"}, remotes) {
		if slices.Contains(remotes, name) {
			// An insteadOf setting may expand a short name, or may replace GitHub's address with that of a mirror.
			written, _ := repo.Line(ctx, "config", "--get", "remote."+name+".url")
			expanded, _ := repo.Line(ctx, "remote", "get-url", "--", name)
			urls = append(urls, written, expanded)
		}
	}
	var found []Repository
	for _, url := range urls {
		if r, ok := parseRemote(url); ok {
			found = lists.AppendNew(found, r)
		}
	}
	return found
}

// knowsHost reports whether the user has chosen this host for gh. gh would send GH_ENTERPRISE_TOKEN to any host that it is
// asked to call, and a project's remotes are untrusted.
func knowsHost(ctx context.Context, host string) bool {
	if host == publicHost || host == os.Getenv("GH_HOST") {
		return true
	}
	user, _, err := runGH(ctx, nil, "config", "get", "user", "--host", host)
	return err == nil && len(bytes.TrimSpace(user)) > 0
}
