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

// What a call's folder holds. The process may read files, and write the other folders.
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
	call         Call
	unguarded    bool // the CLI's own sandbox is off
	withKeys     bool
	placeholders *strings.Replacer
	env          environment
	setup        dialect.Setup
}

func (l *launch) path(name string) string { return filepath.Join(l.call.Dir, name) }

func (l *launch) isIsolated() bool { return l.call.LocalOnly || l.Isolated }

func (l *launch) build(ctx context.Context) (sandbox.Policy, sandbox.Process, error) {
	if err := l.refusal(); err != nil {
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
	l.env["CONDUCT_SCHEMA"], l.env["CONDUCT_OUT"] = l.path(schemaFile), l.path(answerFile)
	if l.call.Model != "" {
		l.env["CONDUCT_MODEL"] = l.call.Model
	}
	policy := l.policy()
	if err := l.chooseGuard(ctx, policy); err != nil {
		return sandbox.Policy{}, sandbox.Process{}, err
	}
	process := sandbox.Process{Argv: l.argv(l.arguments()), Env: l.env.list(), Stdin: strings.NewReader(stdin), TTY: l.TTY}
	return policy, process, nil
}

// refusal repeats the checks of the plan where the material would leave, so no caller can skip them.
func (l *launch) refusal() error {
	if strings.HasPrefix(l.call.Model, "-") || strings.ContainsAny(l.call.Model, "\"\\\n") {
		return &verdict{Other, fmt.Sprintf("%q is not the name of a model", l.call.Model)}
	}
	if !l.call.LocalOnly {
		return nil
	}
	if err := l.CheckLocal(); err != nil {
		return &verdict{Other, err.Error()}
	}
	if !l.call.Policy.Level.ClosesNetwork() {
		return &verdict{Other, fmt.Sprintf("a local-only call needs the network closed, which level %s cannot do", l.call.Policy.Level)}
	}
	return nil
}

// prepare makes the call's folders, files and environment.
func (l *launch) prepare() error {
	var schema string
	if l.call.Schema != nil {
		narrowing := answer.Narrowing{Items: l.MaxItems, Characters: l.MaxChars}
		if l.Server != "" {
			narrowing.Steps = 10
		}
		schema = string(l.call.Schema.Narrowed(narrowing).JSON())
	}
	if err := l.layOut(schema); err != nil {
		return err
	}
	files := map[string]string{}
	maps.Copy(files, l.Files)
	if l.call.Policy.DirWritable {
		maps.Copy(files, l.WriteFiles)
	}
	for name, text := range files {
		files[name] = l.placeholders.Replace(text)
		if err := l.write(filepath.Join(filesFolder, name), files[name]); err != nil {
			return err
		}
	}
	if err := l.setUp(files); err != nil {
		return err
	}
	return l.write(schemaFile, schema)
}

// layOut makes the call's empty folders, its placeholders and the environment that it inherits.
func (l *launch) layOut(schema string) error {
	var endpoint string
	if u, err := l.EndpointURL(); err != nil {
		return &verdict{Other, err.Error()}
	} else if u != nil {
		endpoint = u.String()
	}
	l.placeholders = strings.NewReplacer(
		"{model}", l.call.Model, "{schema}", schema, "{schema_file}", l.path(schemaFile), "{out}", l.path(answerFile),
		"{dir}", l.call.Policy.WorkDir(), "{files}", l.path(filesFolder), "{scratch}", l.path(scratchFolder),
		"{endpoint}", endpoint, "{conduct}", self(),
		"{timeout_seconds}", strconv.Itoa(int(math.Ceil(l.call.Timeout.Seconds()))))

	folders := []string{filesFolder, outboxFolder, scratchFolder}
	if l.isIsolated() {
		l.env, folders = l.isolated(l.path(homeFolder)), append(folders, homeFolder)
	} else {
		l.env = l.inherited(l.withKeys)
	}
	for _, folder := range folders {
		if err := os.MkdirAll(l.path(folder), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// setUp lets the dialect fit the call to the user's settings, and then adds the definition's variables.
func (l *launch) setUp(files map[string]string) (err error) {
	if prepare := dialect.Get(l.Dialect).Prepare; prepare != nil {
		l.setup, err = prepare(dialect.Call{
			Env: dialect.Env(l.env), Model: l.call.Model, Files: files, Dir: l.call.Policy.WorkDir(), Scratch: l.path(scratchFolder),
		})
	}
	if err != nil {
		return &verdict{Other, err.Error()}
	}
	l.env.fill(l.setup.Env, strings.NewReplacer())
	l.env.fill(l.Env, l.placeholders)
	if l.call.Policy.DirWritable {
		l.env.fill(l.WriteEnv, l.placeholders)
	}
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
	case l.unguarded:
		access = l.NestedArgs
	case l.call.Policy.DirWritable:
		access = l.WriteArgs
	}
	return slices.Concat(l.Command, l.setup.Args, model, l.SchemaArgs, access, l.LastArgs)
}

func (l *launch) argv(words []string) []string {
	argv := []string{l.program(words[0])}
	for _, word := range words[1:] {
		argv = append(argv, l.placeholders.Replace(word))
	}
	return argv
}

// stdin is the prompt as the CLI takes it. One past the CLI's limit is never cut: it goes as a file.
func (l *launch) stdin() (string, error) {
	var delivery string
	if l.Answer == "file" {
		delivery = fmt.Sprintf("\n\nWrite the JSON object, and nothing else, to the file %s. What you print is not read.\n", l.path(answerFile))
	}
	encode := dialect.Get(l.Dialect).Encode
	stdin := encode(l.call.Prompt + delivery)
	if l.MaxPrompt == 0 || len(stdin) <= l.MaxPrompt {
		return stdin, nil
	}
	if l.NoTools {
		return "", &verdict{TooLarge, fmt.Sprintf("the prompt is %d bytes, and %s takes %d; raise its max_prompt, or send less", len(stdin), l.Name, l.MaxPrompt)}
	}
	pointer := fmt.Sprintf("Your task is too long to send here. It is in the file %s (%d lines). "+
		"Read all of that file, in parts if your tool cuts it short, and then do what it says. "+
		"Answer with one JSON object that fits this schema:\n\n%s\n",
		l.path(promptFile), strings.Count(l.call.Prompt, "\n")+1, l.call.Schema.JSON())
	return encode(pointer + delivery), l.write(promptFile, l.call.Prompt)
}

func (l *launch) policy() sandbox.Policy {
	p := l.call.Policy
	p.Scratch = l.path(scratchFolder)
	p.Write = append(slices.Clone(p.Write), l.path(outboxFolder))
	p.Read = slices.Concat(p.Read, []string{l.path(filesFolder)}, expandPaths(l.Readable))
	p.Hide = slices.Concat(p.Hide, l.setup.Hide)
	if !l.isIsolated() {
		p.Hide = slices.Concat(p.Hide, l.catalog.StateOfOthers(l.Definition))
		// Landlock can hide a file only by closing its folder to new ones, and a login is renewed by rename.
		if p.Level != sandbox.Landlock {
			p.Hide = append(p.Hide, expandPaths(l.Hide)...)
		}
		p.Write = append(p.Write, ensureState(expandPaths(l.Writable))...)
		p.Settings = slices.Concat(p.Settings, expandPaths(l.Settings))
		p.Private = slices.Concat(p.Private, expandPaths(l.Private))
		p.SessionBus = l.SessionBus
		return p
	}
	p.Hide = slices.Concat(p.Hide, l.catalog.StateOfOthers(nil))
	p.Write = append(p.Write, l.path(homeFolder))
	p.SessionBus = false
	if l.CheckLocal() == nil {
		p.NoNetwork = true
		if u, _ := l.EndpointURL(); u != nil {
			p.Forward = u.Host
		}
	}
	return p
}

// ensureState makes the folders and logs of a CLI that has never run, since confined it cannot. A missing path
// with any other extension, such as ~/.acme.json, is left alone: empty, it might not parse.
func ensureState(paths []string) []string {
	for _, path := range paths {
		// If one cannot be made, the CLI says so when it needs it.
		switch filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) {
		case "", ".d":
			_ = os.MkdirAll(path, 0o700)
		case ".log", ".jsonl", ".ndjson", ".txt", ".csv", ".tsv", ".out":
			_ = os.MkdirAll(filepath.Dir(path), 0o700)
			if log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_ = log.Close()
			}
		}
	}
	return paths
}
