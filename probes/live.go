package probes

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"conduct/harness"
	"conduct/harness/answer"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// LiveOptions adjust a live probe.
type LiveOptions struct {
	Level   sandbox.Level
	Model   string
	Timeout time.Duration
	UseKeys bool
}

// LiveCall is the result and the cost of a live probe.
type LiveCall struct {
	Passed      bool          `json:"passed"`
	Confinement sandbox.Level `json:"confinement"`
	Seconds     float64       `json:"seconds"`
	harness.Result
}

// wordFile is the one file of a live probe's project.
const wordFile = "probe.txt"

type word struct {
	Word string `json:"word" jsonschema:"The word, exactly as it is written."`
}

// Callable reports whether a live call could succeed. That includes a harness that seems logged out, because a login
// check can be wrong.
func (r *Report) Callable() bool { return r.State == Ready || r.State == LoggedOut }

// Live makes one small call of a harness. checked is the harness's report from [Harnesses], and Live returns it
// updated with the result. The agent is confined as in a run, and must return a random word from a file in a copy. An
// answer alone proves nothing, because an agent whose tools do not work still answers.
func Live(ctx context.Context, d *harness.Definition, checked Report, options LiveOptions) (Report, error) {
	r := checked
	if !checked.Callable() {
		return r, nil
	}
	model, err := CheckModel(ctx, d, options.Model)
	if err != nil {
		r.MarkRefused(err)
		return r, nil //nolint:nilerr // a refused model is reported in r
	}
	options.Model = model
	secret := "word-" + strings.ToLower(rand.Text()[:8])
	start := time.Now()
	result, err := askForWord(ctx, d, secret, options)
	if err != nil {
		return r, err
	}
	var got word
	// A harness without tools has nothing to read, and a small model may misspell the word.
	passed := result.Status == harness.OK && json.Unmarshal(result.Answer, &got) == nil &&
		(d.NoTools || strings.EqualFold(strings.TrimSpace(got.Word), secret))
	result.Answer = nil
	r.Live = &LiveCall{Passed: passed, Confinement: options.Level, Seconds: time.Since(start).Seconds(), Result: result}
	noteLive(d, checked.State, r.Live)
	r.Seatbelt = loadHistory(d).Seatbelt
	r.applyLiveCall(d)
	return r, nil
}

func (r *Report) applyLiveCall(d *harness.Definition) {
	call := r.Live
	r.AuthFailed = call.Failure == harness.Auth
	switch {
	case call.Passed:
		switch {
		case r.State == LoggedOut || r.Basis == basisLive:
			r.Basis, r.Hint = basisLive, hintLiveOverrides
		case r.Basis == basisUnchecked:
			r.Basis, r.Hint = basisLive, ""
		default:
			r.Basis, r.Hint = basisLive+", on "+r.Basis, ""
		}
		r.State = Ready
		return
	case r.AuthFailed:
		r.State, r.Hint = LoggedOut, "the live call failed on auth: "+call.Message
	case call.Status == harness.OK:
		r.State = Broken
		r.Hint = fmt.Sprintf("%s answered, but without reading the copy: its tools may not work at level %s", d.Name, call.Confinement)
	default:
		r.State = Broken
		r.Hint = fmt.Sprintf("the live call failed (%s): %s", cmp.Or(string(call.Failure), string(call.Status)), call.Message)
	}
	r.Basis = ""
	if len(call.Denied) > 0 {
		r.Hint += "; it was denied " + strings.Join(call.Denied, ", ")
	}
	if call.Confinement == sandbox.Seatbelt && !d.Local() && !r.Seatbelt {
		r.Hint += "; runs will seat it at level copy, which `conduct probe --live --confine copy` tries"
	}
}

func askForWord(ctx context.Context, d *harness.Definition, secret string, options LiveOptions) (harness.Result, error) {
	parent := filepath.Join(xdg.Cache(), "probes")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return harness.Result{}, fmt.Errorf("creating the live probe's folder: %w", err)
	}
	root, err := os.MkdirTemp(parent, "live-")
	if err != nil {
		return harness.Result{}, fmt.Errorf("creating the live probe's folder: %w", err)
	}
	defer tree.Remove(root) //nolint:errcheck // a failure leaves only a few small files in the cache
	copied, err := copyWordProject(ctx, root, secret)
	if err != nil {
		return harness.Result{}, err
	}
	schema := answer.SchemaFor[word]()
	task := fmt.Sprintf("Read the file %s in your working directory. It holds one hyphenated word.", wordFile)
	if d.NoTools {
		task = fmt.Sprintf("The word is %s.", secret)
	}
	return d.Run(ctx, harness.Call{
		Model: options.Model, Schema: schema, Dir: filepath.Join(root, "call"), Timeout: options.Timeout,
		UseKeys: options.UseKeys, LocalOnly: d.Local() && options.Level.ClosesNetwork(),
		Prompt: fmt.Sprintf("This is a connection test. %s Answer with one JSON object that fits this schema:\n\n%s\n", task, schema.JSON()),
		Vars:   []string{"CONDUCT_RUN=probe", "CONDUCT_PROTOCOL=probe", "CONDUCT_STEP=probe", "CONDUCT_SEAT=probe", "CONDUCT_ROUND=0"},
		Policy: sandbox.Policy{Level: options.Level, Dir: copied.Dir, Project: copied.Project, Hide: []string{xdg.Cache(), xdg.State()}},
	})
}

// copyWordProject creates a project under root whose only file holds secret, and returns a copy of that project.
func copyWordProject(ctx context.Context, root, secret string) (*snapshot.Copy, error) {
	project := filepath.Join(root, "project")
	if err := os.Mkdir(project, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(project, wordFile), []byte(secret+"\n"), 0o600); err != nil {
		return nil, err
	}
	// The file is included by name, because the cache may be inside a repository that ignores it.
	listing, err := snapshot.List(ctx, snapshot.CopyOptions{Project: project, Include: []string{wordFile}})
	if err != nil {
		return nil, err
	}
	return listing.CopyTo(ctx, filepath.Join(root, "copy"))
}
