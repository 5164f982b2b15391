package harness_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/sandbox"
)

func TestOnlyALoopbackEndpointIsLocal(t *testing.T) {
	t.Setenv("BARE_HOST", "0.0.0.0")
	for endpoint, want := range map[string]string{
		"http://127.0.0.1:11434/":               "127.0.0.1:11434",
		"http://localhost":                      "127.0.0.1:80",
		"http://[::1]:8080/v1":                  "[::1]:8080",
		"${BARE_HOST:-http://127.0.0.1:11434}":  "127.0.0.1:11434",
		"http://127.0.0.1:${UNSET_PORT:-8080}":  "127.0.0.1:8080",
		"http://192.0.2.7:11434":                "",
		"http://127.0.0.1.example.invalid:1234": "",
		"http://127.0.0.1:80@example.invalid":   "",
		"ftp://127.0.0.1":                       "",
		"$UNSET_HOST":                           "",
	} {
		catalog, err := load(t, fmt.Sprintf("[harness.mine]\ncommand = ['x']\nlocality = 'local'\nendpoint = %q", endpoint))
		if err != nil {
			t.Fatal(err)
		}
		mine, _ := catalog.Get("mine")
		got := ""
		if mine.CheckLocal() == nil {
			u, _ := mine.EndpointURL()
			got = u.Host
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}

func TestALocalOnlyCallThatCouldLeakNeverStarts(t *testing.T) {
	for keys, level := range map[string]sandbox.Level{
		"":                   sandbox.Bubblewrap,
		"locality = 'local'": sandbox.Landlock,
		"locality = 'local'\nendpoint = 'http://example.invalid'": sandbox.Bubblewrap,
	} {
		f := newFixture(t, keys, printNote("started"))
		f.call.LocalOnly = true
		f.call.Policy.Level = level
		if r := f.run(); r.Status != harness.Error || r.Failure != harness.Other {
			t.Errorf("%q at %s: got %+v", keys, level, r)
		}
	}
}

func TestALocalOnlyCallReachesOnlyItsServer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts sandboxes")
	}
	lab.Need(t, "curl", "install curl")
	listen := func(word string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, word) }))
		t.Cleanup(server.Close)
		return server.URL
	}
	own, other := listen("own"), listen("other")
	t.Setenv("HTTPS_PROXY", "proxy")
	t.Setenv("ACME_API_KEY", "key")
	note := fmt.Sprintf("$(curl -s %s),$(curl -s %s),$HTTPS_PROXY,$ACME_API_KEY", own, other)
	f := newFixture(t, fmt.Sprintf("locality = 'local'\nendpoint = %q\npass_env = ['*']\nwritable = ['~/.acme']", own),
		`mkdir -p ~/.acme && echo said > ~/.acme/transcript; `+printNote(note))
	f.confine()
	transcript := filepath.Join(f.home, ".acme", "transcript")

	f.call.LocalOnly = true
	f.wantNote("own,,,")
	if _, err := os.Stat(transcript); err == nil {
		t.Error("a transcript stayed in the user's home")
	}

	f.call.LocalOnly = false
	f.wantNote("own,other,proxy,key")
	if _, err := os.Stat(transcript); err != nil {
		t.Errorf("the control wrote no transcript: %v", err)
	}
}

// serve starts a model server with a scripted reply for each path. It returns a fixture whose built-in local harnesses
// use that server, and a map with the last body sent to each path.
func serve(t *testing.T, replies map[string]string) (*fixture, *sync.Map) {
	var bodies sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies.Store(r.URL.Path, string(body))
		reply, ok := replies[r.URL.Path]
		if text, failed := strings.CutPrefix(reply, "400 "); failed || !ok {
			http.Error(w, text, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	const keys = "[harness.ollama]\nendpoint = %q\nlast_args = ['seed=7']\nmax_chars = 9\n[harness.llama]\nendpoint = %[1]q"
	f := newFixture(t, fmt.Sprintf(keys, server.URL), "")
	f.confine()
	f.call.Model = "small"
	f.call.LocalOnly = true
	return f, &bodies
}

func TestOllamaRequestForbidsTruncationAndHasTheSchema(t *testing.T) {
	f, bodies := serve(t, map[string]string{
		"/api/show": `{"model_info": {"general.architecture": "x", "x.context_length": 40000}}`,
		"/api/chat": `{"message":{"content":"{\"note\":"}}` + "\n" +
			`{"model":"small:latest","message":{"content":"\"hi\"}"},"done":true,"prompt_eval_count":9,"eval_count":4}`,
	})
	f.call.Prompt = strings.Repeat("word ", 40_000)
	r := f.runAs("ollama")
	if string(r.Answer) != `{"note":"hi"}` || r.Model != "small" || *r.TokensIn != 9 || *r.TokensOut != 4 || r.CostUSD != nil {
		t.Fatalf("got %+v", r)
	}
	sent, _ := bodies.Load("/api/chat")
	prompt, _ := json.Marshal(f.call.Prompt)
	for _, want := range []string{
		`"truncate":false`, `"shift":false`, `"num_ctx":40000`, `"seed":7`, `"note":{"type":"string","maxLength":9}`, string(prompt),
	} {
		if !strings.Contains(sent.(string), want) {
			t.Errorf("the request lacks %.80s", want)
		}
	}
}

func TestLocalServerFailures(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts a sandbox for each case")
	}
	const chat, completions = "/api/chat", "/v1/chat/completions"
	for name, c := range map[string]struct {
		harness, path, reply string
		failure              harness.Failure
		message              string
	}{
		"long prompt":   {"ollama", chat, `{"error":"the input length exceeds the context length"}`, harness.TooLarge, "num_ctx"},
		"context fills": {"ollama", chat, `{"done":true,"done_reason":"length"}`, harness.TooLarge, "num_ctx"},
		"broken stream": {"ollama", chat, `{"message":{"content":"{"}}`, harness.Transport, "stream closed"},
		"missing model": {"ollama", "/api/show", `400 {"error":"model 'small' not found"}`, harness.Other, "not found"},
		"relayed model": {"ollama", "/api/show", `{"remote_host":"https://example.invalid"}`, harness.Other, "relay"},
		"llama, long": {
			"llama", completions, `400 {"error":{"message":"request (12031 tokens) exceeds the available context size (4096 tokens)"}}`,
			harness.TooLarge, "--ctx-size",
		},
		"llama, truncated": {
			"llama", completions, "data: {\"choices\":[{\"finish_reason\":\"length\"}]}\n\ndata: [DONE]\n",
			harness.TooLarge, "--ctx-size",
		},
	} {
		t.Run(name, func(t *testing.T) {
			replies := map[string]string{"/api/show": "{}"}
			replies[c.path] = c.reply
			f, bodies := serve(t, replies)
			if r := f.runAs(c.harness); r.Failure != c.failure || !strings.Contains(r.Message, c.message) {
				t.Errorf("got %+v", r)
			}
			bodies.Range(func(path, _ any) bool {
				if path != c.path && path != "/api/show" {
					t.Errorf("the server was also sent %s", path)
				}
				return true
			})
		})
	}
}

func TestATruncatedPromptFailsAsTooLarge(t *testing.T) {
	f := newFixture(t, "locality = 'local'\nendpoint = 'http://127.0.0.1:1'\nserver = 'openai'\nserver_hint = 'set CONTEXT'\n"+events,
		`printf '%s\n' '{"text":"{\"note\":\"hi\"}","tokens_in":2048,"done":true}'`)
	f.call.Prompt = strings.Repeat("word ", 2000)
	f.wantNote("hi")
	f.call.Prompt = strings.Repeat("word ", 9000)
	if r := f.run(); r.Failure != harness.TooLarge || !strings.Contains(r.Message, "set CONTEXT") {
		t.Errorf("got %+v", r)
	}
}
