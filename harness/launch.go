package harness

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduct/harness/answer"
	"conduct/harness/dialect"
	"conduct/sandbox"
)

// The contents of a call's folder. The process may read filesFolder, and may write to the other folders.
const (
	filesFolder   = "files"
	outboxFolder  = "outbox"
	scratchFolder = "tmp"
	homeFolder    = "home"
	schemaFile    = filesFolder + "/schema.json"
	promptFile    = filesFolder + "/prompt.md"
	answerFile    = outboxFolder + "/answer.json"
)

// launch turns a definition and a call into a process and its policy.
type launch struct {
	*Definition
	call          Call
	ownSandboxOff bool
	withKeys      bool
	placeholders  *strings.Replacer
	env           environment
	setup         dialect.Setup
}

func (l *launch) path(name string) string { return filepath.Join(l.call.Dir, name) }

func (l *launch) isIsolated() bool { return l.call.LocalOnly || l.Isolated }

func (l *launch) build(ctx context.Context) (sandbox.Policy, sandbox.Process, error) {
	if err := l.checkAllowed(); err != nil {
		return sandbox.Policy{}, sandbox.Process{}, err
	}
	l.withKeys = !l.isIsolated() && l.PassesKeys(ctx, l.call.UseKeys)
	if err := l.prepare(); err != nil {
		return sandbox.Policy{}, sandbox.Process{}, err
	}
	stdin, err := l.stdin()
	if err != nil {
		return sandbox.Policy{}, sandbox.Process{}, err
	}
	l.env.add(l.call.Vars)
	l.env["CONDUCT_SCHEMA"] = l.path(schemaFile)
	l.env["CONDUCT_OUT"] = l.path(answerFile)
	if l.call.Model != "" {
		l.env["CONDUCT_MODEL"] = l.call.Model
	}
	if l.call.Effort.IsLevel() {
		l.env["CONDUCT_EFFORT"] = string(l.call.Effort)
	}
	if l.call.Tool.Path != "" {
		l.env["CONDUCT_TOOL"] = l.call.Tool.Path
	}
	policy := l.policy()
	if err := l.decideOwnSandbox(ctx, policy); err != nil {
		return sandbox.Policy{}, sandbox.Process{}, err
	}
	process := sandbox.Process{Argv: l.argv(l.arguments()), Env: l.env.list(), Stdin: strings.NewReader(stdin), TTY: l.TTY}
	// One byte more than the limit shows that the limit was passed.
	process.Buffer = l.call.MaxOutput + 1
	return policy, process, nil
}

// checkAllowed repeats the plan's checks at the point where the prompt is sent, so that no caller can skip them.
func (l *launch) checkAllowed() error {
	if strings.HasPrefix(l.call.Model, "-") || strings.ContainsAny(l.call.Model, "\"\\\n") {
		return &classifiedError{Other, fmt.Sprintf("%q is not the name of a model", l.call.Model)}
	}
	if !l.call.LocalOnly {
		return nil
	}
	if err := l.CheckLocal(); err != nil {
		return &classifiedError{Other, err.Error()}
	}
	if !l.call.Policy.Level.ClosesNetwork() {
		return &classifiedError{Other, fmt.Sprintf("a local-only call needs the network closed, which level %s cannot do", l.call.Policy.Level)}
	}
	return nil
}

// prepare makes the call's folders, files and environment.
func (l *launch) prepare() error {
	endpointURL, err := l.EndpointURL()
	if err != nil {
		return &classifiedError{Other, err.Error()}
	}
	var endpoint string
	if endpointURL != nil {
		endpoint = endpointURL.String()
	}
	schema := l.schemaJSON()
	l.placeholders = strings.NewReplacer(
		"{model}", l.call.Model,
		"{effort}", l.effortName(),
		"{schema}", schema,
		"{schema_file}", l.path(schemaFile),
		"{out}", l.path(answerFile),
		"{dir}", l.call.Policy.WorkDir(),
		"{files}", l.path(filesFolder),
		"{scratch}", l.path(scratchFolder),
		"{endpoint}", endpoint,
		"{conduct}", executablePath(),
		"{tool}", l.call.Tool.Path,
		"{tool_json}", l.call.Tool.quotedPath(),
		"{timeout_seconds}", strconv.Itoa(int(math.Ceil(l.call.Timeout.Seconds()))),
	)

	folders := []string{filesFolder, outboxFolder, scratchFolder}
	if l.isIsolated() {
		l.env = l.isolatedEnv(l.path(homeFolder))
		folders = append(folders, homeFolder)
	} else {
		l.env = l.inheritedEnv(l.withKeys)
	}
	for _, folder := range folders {
		if err := os.MkdirAll(l.path(folder), 0o700); err != nil {
			return err
		}
	}

	files := map[string]string{}
	maps.Copy(files, l.Files)
	if l.call.Policy.DirWritable {
		maps.Copy(files, l.WriteFiles)
	}
	maps.Copy(files, l.EffortFiles[l.call.Effort])
	maps.Copy(files, l.toolSettings().Files)
	for name, text := range files {
		files[name] = l.placeholders.Replace(text)
		if err := l.write(filepath.Join(filesFolder, name), files[name]); err != nil {
			return err
		}
	}
	if err := l.applySetup(files); err != nil {
		return err
	}
	return l.write(schemaFile, schema)
}

// schemaJSON returns the schema that the CLI is given, or "" if the call has none.
func (l *launch) schemaJSON() string {
	if l.call.Schema == nil {
		return ""
	}
	narrowing := answer.Narrowing{Items: l.MaxItems, Characters: l.MaxChars}
	if l.Server != "" {
		narrowing.Steps = 10
	}
	return string(l.call.Schema.Narrowed(narrowing).JSON())
}

// applySetup lets the dialect adapt the call to the user's settings, and then adds the definition's variables.
func (l *launch) applySetup(files map[string]string) error {
	if prepare := dialect.Get(l.Dialect).Prepare; prepare != nil {
		setup, err := prepare(dialect.Call{
			Env: dialect.Env(l.env), Model: l.call.Model, Files: files, Dir: l.call.Policy.WorkDir(), Scratch: l.path(scratchFolder),
			Images: l.imagesForDialect(),
		})
		if err != nil {
			return &classifiedError{Other, err.Error()}
		}
		l.setup = setup
	}
	l.env.fill(l.setup.Env, strings.NewReplacer())
	l.env.fill(l.Env, l.placeholders)
	if l.call.Policy.DirWritable {
		l.env.fill(l.WriteEnv, l.placeholders)
	}
	l.env.fill(l.toolSettings().Env, l.placeholders)
	return nil
}

func (l *launch) write(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(l.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.path(name), []byte(text), 0o600)
}

func (l *launch) arguments() []string {
	var model []string
	if l.call.Model != "" {
		model = l.ModelArgs
	}
	access := l.ReadArgs
	switch {
	case l.ownSandboxOff:
		access = l.NestedArgs
	case l.call.Policy.DirWritable:
		access = l.WriteArgs
	}
	return slices.Concat(l.command(), l.setup.Args, model, l.effortArgs(), l.imageArgs(),
		l.SchemaArgs, access, l.toolSettings().Args, l.LastArgs)
}

func (l *launch) argv(words []string) []string {
	argv := []string{l.resolveProgram(words[0])}
	for _, word := range words[1:] {
		argv = append(argv, l.placeholders.Replace(word))
	}
	return argv
}

// stdin returns the prompt in the form that the CLI reads. A prompt over the CLI's limit is never truncated. It is
// written to a file, and stdin tells the agent to read that file.
func (l *launch) stdin() (string, error) {
	var delivery string
	if l.Answer == "file" {
		delivery = fmt.Sprintf("\n\nWrite the JSON object, and nothing else, to the file %s. What you print is not read.\n", l.path(answerFile))
	}
	encode := dialect.Get(l.Dialect).Encode
	if l.setup.Encode != nil {
		encode = l.setup.Encode
	}
	stdin := encode(l.call.Prompt + delivery)
	if l.MaxPrompt == 0 || len(stdin) <= l.MaxPrompt {
		return stdin, nil
	}
	if l.NoTools {
		message := fmt.Sprintf("the prompt is %d bytes, and %s takes %d; raise its max_prompt, or send less", len(stdin), l.Name, l.MaxPrompt)
		return "", &classifiedError{TooLarge, message}
	}
	if err := l.write(promptFile, l.call.Prompt); err != nil {
		return "", err
	}
	shortPrompt := fmt.Sprintf("Your task is too long to send here. It is in the file %s (%d lines). "+
		"Read all of that file, in parts if your tool cuts it short, and then do what it says. "+
		"Answer with one JSON object that fits this schema:\n\n%s\n",
		l.path(promptFile), strings.Count(l.call.Prompt, "\n")+1, l.call.Schema.JSON())
	return encode(shortPrompt + delivery), nil
}
