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
	// Like names a harness whose keys this one inherits.
	Like     string `toml:"like"`
	Vendor   string `toml:"vendor"`
	Locality string `toml:"locality"`
	// Auto allows conduct to choose the harness for a seat that the user did not assign.
	Auto        bool `toml:"auto"`
	NoTools     bool `toml:"no_tools"`
	ReportsCost bool `toml:"reports_cost"`
	Untested    bool `toml:"untested"`
	Scripted    bool `toml:"scripted"`
	MaxParallel int  `toml:"max_parallel"`
	// Aliases are the names by which its models call themselves, which a judge must not see.
	Aliases []string `toml:"aliases"`

	// The arguments of a call are Command, ModelArgs, EffortArgs, ImageArgs, SchemaArgs, ReadArgs or WriteArgs, and LastArgs.
	Command    []string `toml:"command"`
	Model      string   `toml:"model"`
	ModelArgs  []string `toml:"model_args"`
	SchemaArgs []string `toml:"schema_args"`
	ReadArgs   []string `toml:"read_args"`
	WriteArgs  []string `toml:"write_args"`
	LastArgs   []string `toml:"last_args"`
	// CannotNest lists the levels at which the CLI's own sandbox does not start. At those levels NestedArgs replace
	// ReadArgs and WriteArgs.
	CannotNest []sandbox.Level `toml:"cannot_nest"`
	NestedArgs []string        `toml:"nested_args"`
	// SandboxCheck is a command that starts the CLI's own sandbox and costs nothing. If it fails with output that
	// matches Errors.Sandbox, the level is treated as one of CannotNest.
	SandboxCheck []string `toml:"sandbox_check"`

	// Effort is the level of the harness's seats, unless the run names one. Efforts lists the levels that the CLI has.
	Effort  Effort   `toml:"effort"`
	Efforts []Effort `toml:"efforts"`
	// EffortArgs and EffortFiles apply to a call that has a level. EffortNames holds the CLI's words for {effort}, where they differ.
	EffortArgs  []string                     `toml:"effort_args"`
	EffortFiles map[Effort]map[string]string `toml:"effort_files"`
	EffortNames map[Effort]string            `toml:"effort_names"`
	// ImageArgs are added once for each attached image. ReadsImages says that the CLI's file tool shows an image to the model.
	// The dialect then puts the images into the prompt too, if it can.
	ImageArgs   []string `toml:"image_args"`
	ReadsImages bool     `toml:"reads_images"`
	// AnyModel says that the CLI runs the models of many vendors, and drops an effort or an image that a model does not take.
	AnyModel bool `toml:"any_model"`

	Env      map[string]string `toml:"env"`
	WriteEnv map[string]string `toml:"write_env"`
	PassEnv  []string          `toml:"pass_env"`
	// SessionMarkers are variables that the CLI sets for its own children.
	SessionMarkers []string `toml:"session_markers"`
	// Files are written, by name, into {files} before a call.
	Files      map[string]string `toml:"files"`
	WriteFiles map[string]string `toml:"write_files"`
	// Tool says how the CLI is given a call's Tool.
	Tool ToolSettings `toml:"tool"`

	Answer  string `toml:"answer"`
	Dialect string `toml:"dialect"`
	TTY     bool   `toml:"tty"`
	// MaxPrompt is the maximum number of bytes that the CLI accepts on stdin.
	MaxPrompt int `toml:"max_prompt"`
	// MaxItems and MaxChars limit the length of each list and each string in the schema that the CLI is given.
	MaxItems int `toml:"max_items"`
	MaxChars int `toml:"max_chars"`
	// Linger is how long the process may keep running after its answer.
	Linger time.Duration `toml:"linger"`
	// MaxRetries is how many retries in a row the CLI may report before the call is stopped.
	MaxRetries int    `toml:"max_retries"`
	Errors     Errors `toml:"errors"`

	// Home is "closed", "open", or empty for the default that [Definition.ClosesHome] describes.
	Home     string   `toml:"home"`
	Writable []string `toml:"writable"`
	Readable []string `toml:"readable"`
	Settings []string `toml:"settings"`
	Private  []string `toml:"private"`
	// Hide lists files in the CLI's own state that it would load into a seat, and that no option turns off.
	Hide       []string `toml:"hide"`
	SessionBus bool     `toml:"session_bus"`
	// Keychain says that on macOS the CLI keeps its login in the keychain. SessionBus implies it.
	Keychain bool `toml:"keychain"`

	Version    []string `toml:"version"`
	Auth       []string `toml:"auth"`
	LoginFiles []string `toml:"login_files"`
	// AuthBilled are patterns for the output of Auth that show a stored login that is billed by the token.
	AuthBilled []string `toml:"auth_billed"`
	// LoginExpiry is where LoginFiles say when the login expires, as keys joined by dots.
	LoginExpiry string    `toml:"login_expiry"`
	FlagCheck   FlagCheck `toml:"flag_check"`
	// UpdateHint is the command that updates the CLI. It defaults to InstallHint.
	UpdateHint string `toml:"update_hint"`
	// PlanKeys are those of Keys whose calls count against a subscription.
	PlanKeys []string `toml:"plan_keys"`
	// Keys are the variables that make the CLI bill by the token, unless they are in PlanKeys.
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
	// Isolated makes every call run as it does in a local-only run.
	Isolated bool `toml:"isolated"`

	catalog    *Catalog
	ownSandbox ownSandboxChecks
	// unusedLogins holds the [renewalTurn.key] of each expired login that calls do not use: a model replied, and it was not
	// renewed.
	unusedLogins sync.Map
	// folder is the folder of the file that set Command.
	folder string
	// toolOffBy is the key whose override turned the tool off, or "".
	toolOffBy string

	// builtInCommand is false if one of the user's files set Command.
	builtInCommand bool

	// keyring caches whether the user's settings put the login in the keyring, so that calls get what the plan said.
	keyring struct {
		sync.Once
		used bool
	}
	login struct {
		sync.Mutex
		known, stored bool
	}
}

// Local reports whether the harness claims that its model runs on this machine.
func (d *Definition) Local() bool { return d.Locality == "local" }

// ClosesHome reports whether the harness's calls find the home folder closed. By default they do if the command is a
// built-in one. conduct cannot know what a user's own command needs there.
func (d *Definition) ClosesHome() bool { return d.Home == "closed" || d.Home == "" && d.builtInCommand }

// SkillsFolder returns Skills as an absolute path, or "" if the harness has none.
func (d *Definition) SkillsFolder() string {
	return strings.Join(expandPaths([]string{d.Skills}), "")
}

// Path returns the absolute path of the harness's program.
func (d *Definition) Path() (string, error) {
	return exec.LookPath(d.resolveProgram(d.Command[0]))
}

// resolveProgram expands the first word of a command. A relative path is resolved against the folder of the
// definition's file. Otherwise it would be resolved against the copy, and the project could choose what runs.
func (d *Definition) resolveProgram(word string) string {
	if word == "{conduct}" {
		return executablePath()
	}
	word = expand(word)
	if strings.Contains(word, "/") && !filepath.IsAbs(word) {
		return filepath.Join(d.folder, word)
	}
	return word
}

func executablePath() string {
	path, err := os.Executable()
	if err != nil {
		return "conduct"
	}
	return path
}
