package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"conduct/sandbox"
)

// Definition is one [harness.NAME] table with its overrides applied. It must not change once it is in use.
type Definition struct {
	Name string `toml:"-"`
	// Like names a harness whose keys this one starts from.
	Like     string `toml:"like"`
	Vendor   string `toml:"vendor"`
	Locality string `toml:"locality"`
	// Auto lets the harness take a seat that the user did not name.
	Auto        bool `toml:"auto"`
	NoTools     bool `toml:"no_tools"`
	ReportsCost bool `toml:"reports_cost"`
	Untested    bool `toml:"untested"`
	Scripted    bool `toml:"scripted"`
	MaxParallel int  `toml:"max_parallel"`
	// Aliases are the names by which its models call themselves, which a judge must not see.
	Aliases []string `toml:"aliases"`

	// The arguments of a call are Command, ModelArgs, SchemaArgs, ReadArgs or WriteArgs, and LastArgs.
	Command    []string `toml:"command"`
	Model      string   `toml:"model"`
	ModelArgs  []string `toml:"model_args"`
	SchemaArgs []string `toml:"schema_args"`
	ReadArgs   []string `toml:"read_args"`
	WriteArgs  []string `toml:"write_args"`
	LastArgs   []string `toml:"last_args"`
	// At the levels in CannotNest the CLI's own sandbox does not start, and NestedArgs stand in for
	// ReadArgs and WriteArgs.
	CannotNest []sandbox.Level `toml:"cannot_nest"`
	NestedArgs []string        `toml:"nested_args"`
	// SandboxCheck starts the CLI's own sandbox for free. A level at which it fails, in words that match
	// Errors.Sandbox, counts as one of CannotNest.
	SandboxCheck []string `toml:"sandbox_check"`

	Env      map[string]string `toml:"env"`
	WriteEnv map[string]string `toml:"write_env"`
	PassEnv  []string          `toml:"pass_env"`
	// SessionMarkers are variables that the CLI sets for its own children.
	SessionMarkers []string `toml:"session_markers"`
	// Files are written, by name, into {files} before a call.
	Files      map[string]string `toml:"files"`
	WriteFiles map[string]string `toml:"write_files"`

	Answer  string `toml:"answer"`
	Dialect string `toml:"dialect"`
	TTY     bool   `toml:"tty"`
	// MaxPrompt is the most bytes that the CLI takes on stdin.
	MaxPrompt int `toml:"max_prompt"`
	// MaxItems and MaxChars bound each list and each text in the schema that the CLI is given.
	MaxItems int `toml:"max_items"`
	MaxChars int `toml:"max_chars"`
	// Linger is how long the process may live on after its answer.
	Linger time.Duration `toml:"linger"`
	// MaxRetries is how many retries in a row the CLI may announce before the call is ended.
	MaxRetries int    `toml:"max_retries"`
	Errors     Errors `toml:"errors"`

	Writable []string `toml:"writable"`
	Readable []string `toml:"readable"`
	Settings []string `toml:"settings"`
	Private  []string `toml:"private"`
	// Hide are files of its own state that the CLI would load into a seat, with no switch to stop it.
	Hide       []string `toml:"hide"`
	SessionBus bool     `toml:"session_bus"`

	Version    []string `toml:"version"`
	Auth       []string `toml:"auth"`
	LoginFiles []string `toml:"login_files"`
	// Keys are the variables that make the CLI bill by the token.
	Keys        []string `toml:"keys"`
	UseKeys     bool     `toml:"use_keys"`
	InstallHint string   `toml:"install_hint"`
	LoginHint   string   `toml:"login_hint"`
	// Skills is the folder in which the CLI looks for the user's skills.
	Skills string `toml:"skills"`

	Endpoint string `toml:"endpoint"`
	// Server names the API that lists the endpoint's models.
	Server     string `toml:"server"`
	ServerHint string `toml:"server_hint"`
	// Isolated calls run as they do in a local-only run, whatever the run.
	Isolated bool `toml:"isolated"`

	catalog *Catalog
	nesting nesting
	// folder holds the file that set Command.
	folder string
	login  struct {
		sync.Mutex
		known, stored bool
	}
}

// Local reports whether the harness claims that its model runs on this machine.
func (d *Definition) Local() bool { return d.Locality == "local" }

// SkillsFolder is Skills as an absolute path, or "" for a harness that has none.
func (d *Definition) SkillsFolder() string {
	return strings.Join(expandPaths([]string{d.Skills}), "")
}

// Path returns the absolute path of the harness's program.
func (d *Definition) Path() (string, error) {
	return exec.LookPath(d.program(d.Command[0]))
}

// program resolves a relative path against the definition's file. Left alone it would be resolved against
// the copy, and a project would choose what runs.
func (d *Definition) program(word string) string {
	if word == "{conduct}" {
		return self()
	}
	word = expand(word)
	if strings.Contains(word, "/") && !filepath.IsAbs(word) {
		return filepath.Join(d.folder, word)
	}
	return word
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		return "conduct"
	}
	return path
}

// expand replaces $NAME, ${NAME:-default} and a leading ~. It returns "" if a variable with no default is
// unset, so that "$STATE/logs" never means "/logs".
func expand(text string) string {
	unset := false
	text = os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		if value := os.Getenv(name); value != "" {
			return value
		}
		unset = unset || fallback == ""
		return fallback
	})
	if text == "~" || strings.HasPrefix(text, "~/") {
		home, err := os.UserHomeDir()
		text, unset = home+text[1:], unset || err != nil
	}
	if unset {
		return ""
	}
	return text
}

func expandPaths(paths []string) []string {
	var all []string
	for _, path := range paths {
		if path = expand(path); filepath.IsAbs(path) {
			all = append(all, filepath.Clean(path))
		}
	}
	return all
}
