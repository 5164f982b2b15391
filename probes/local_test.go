package probes

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"conduct/fixtures/fakeapi"
	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/sandbox"
)

// loadInLab gives this process the lab's environment, and returns a harness of the catalog with overrides applied.
func loadInLab(t testing.TB, l *lab.Lab, name, overrides string) *harness.Definition {
	t.Helper()
	for _, entry := range l.Env() {
		variable, value, _ := strings.Cut(entry, "=")
		t.Setenv(variable, value)
	}
	catalog, err := harness.Load()
	if err != nil {
		t.Fatal(err)
	}
	catalog, err = catalog.With("test.toml", overrides)
	if err != nil {
		t.Fatal(err)
	}
	d, err := catalog.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Each real CLI has its cloud key and settings in the lab, and must use neither.
func TestLocalHarnessesPassALiveProbeWithTheNetworkClosed(t *testing.T) {
	for name, clis := range map[string][]string{
		"claude-local": {"claude"}, "codex-local": {"codex"}, "opencode-local": {"opencode"}, "llama": nil,
	} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t, lab.WithCLIs(clis...))
			local, err := fakeapi.Start()
			if err != nil {
				t.Fatal(err)
			}
			defer local.Close()
			local.On("The word is", fakeapi.Answer(`{"word": "any"}`))
			local.On(wordFile, fakeapi.Read(wordFile), func(r *fakeapi.Request) fakeapi.Reply {
				return fakeapi.Answer(`{"word": "` + regexp.MustCompile(`word-\w+`).FindString(r.Results[0]) + `"}`)(r)
			})
			d := loadInLab(t, l, name, "[harness."+name+"]\nendpoint = '"+local.URL+"'")
			before := filesUnder(t, l.Home)

			checked := probe(t.Context(), d, Options{})
			r, err := Live(t.Context(), d, checked, LiveOptions{Level: sandbox.Bubblewrap, Timeout: 2 * time.Minute})
			if err != nil || r.State != Ready || !r.Live.Passed || r.Live.CostUSD != nil || !slices.Equal(r.Models, []string{fakeapi.Model}) {
				for _, request := range local.Requests() {
					t.Logf("tools %q returned %q", request.Tools, request.Results)
				}
				t.Fatalf("got %+v, %+v, %v", r, r.Live, err)
			}
			for _, request := range local.Requests() {
				if request.Model != fakeapi.Model || strings.Contains(request.Key, lab.Key("")) {
					t.Errorf("a request had the model %q and the key %q", request.Model, request.Key)
				}
			}
			if n := len(l.API.Requests()) + len(l.API.Others()); n > 0 {
				t.Errorf("the cloud API got %d requests", n)
			}
			if after := filesUnder(t, l.Home); !slices.Equal(before, after) {
				t.Errorf("HOME held %q, and now %q", before, after)
			}
		})
	}
}

// filesUnder returns a stamp of each file under dir, except for conduct's own cache of probes.
func filesUnder(t *testing.T, dir string) (files []string) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Base(filepath.Dir(path)) != "probes" {
			files = append(files, harness.FileStamp(path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestOnlyAModelThatRunsLocallyIsAccepted(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		reply := `{"capabilities": ["completion"]}`
		switch {
		case r.URL.Path == "/api/tags":
			reply = `{"models": [{"name": "big:120b-cloud"}, {"name": "renamed:latest"}, {"name": "embed:latest"},
				{"name": "small:latest"}, {"name": "mid:8b"}]}`
		case r.URL.Path != "/api/show":
			t.Errorf("the server was sent %s", r.URL.Path)
		case strings.Contains(string(body), "renamed"):
			reply = `{"remote_host": "https://example.invalid"}`
		case strings.Contains(string(body), "embed"):
			reply = `{"capabilities": ["embedding"]}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	l := lab.New(t)
	l.Setenv("OLLAMA_HOST", strings.TrimPrefix(server.URL, "http://"))
	for _, name := range []string{"ollama", "claude-local"} {
		d := loadInLab(t, l, name, "")
		for model, want := range map[string]string{
			"": "small", "mid:8b": "mid:8b", "small:latest": "small:latest",
			"big:120b-cloud": "would relay", "new:cloud": "would relay", "Renamed": "would relay", "absent": "never fetches",
		} {
			got, err := CheckModel(t.Context(), d, model)
			if got != want && (!fault.Is(err, fault.Refusal) || !strings.Contains(err.Error(), want)) {
				t.Errorf("%s:%s: got %q, %v; want %q", name, model, got, err, want)
			}
		}
	}
	ollama := loadInLab(t, l, "ollama", "")
	if r := probe(t.Context(), ollama, Options{}); r.State != Ready || !slices.Equal(r.Models, []string{"small", "mid:8b"}) {
		t.Errorf("got %+v", r)
	}
	server.Close()
	if r := probe(t.Context(), ollama, Options{Cached: true}); r.State != Missing || !strings.Contains(r.Hint, "ollama serve") {
		t.Errorf("with the server gone: got %+v", r)
	}
}

// BenchmarkProbe times the check of the three default harnesses before a run. It compares that time with the slowest
// harness alone, and with the same check from the cache.
func BenchmarkProbe(b *testing.B) {
	l := lab.New(b, lab.WithCLIs("claude", "codex", "gemini"))
	seats := []*harness.Definition{loadInLab(b, l, "claude", ""), loadInLab(b, l, "codex", ""), loadInLab(b, l, "gemini", "")}
	check := func(cached bool, defs ...*harness.Definition) time.Duration {
		started := time.Now()
		for _, r := range Harnesses(b.Context(), defs, Options{Cached: cached}) {
			if r.State != Ready {
				b.Fatalf("%+v", r)
			}
		}
		return time.Since(started)
	}
	check(false, seats...) // loads the programs into the page cache
	var cold, warm time.Duration
	alone := make([]time.Duration, len(seats))
	for b.Loop() {
		for i, seat := range seats {
			alone[i] += check(false, seat)
		}
		cold += check(false, seats...)
		warm += check(true, seats...)
	}
	b.ReportMetric(float64(cold)/float64(b.N), "ns/op")
	b.ReportMetric(float64(cold)/float64(slices.Max(alone)), "x-slowest")
	b.ReportMetric(float64(warm)/float64(cold), "warm/cold")
}
