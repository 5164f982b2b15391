package harness

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"conduct/harness/dialect"
	"conduct/internal/fault"
	"conduct/internal/tomlfile"
	"conduct/sandbox"
)

// check finds the errors that show in one file alone: unknown keys, wrong types and invalid patterns.
func (l *layer) check() error {
	var file struct {
		Harness map[string]*Definition `toml:"harness"`
		Errors  Errors                 `toml:"errors"`
	}
	if _, err := tomlfile.Decode(l.name, l.text, &file); err != nil {
		return err
	}
	if err := l.checkPatterns(file.Errors, "errors"); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Harness)) {
		if err := l.checkPatterns(file.Harness[name].Errors, "harness", name, "errors"); err != nil {
			return err
		}
		if err := l.compileAll(file.Harness[name].FlagCheck.Errors, "harness", name, "flag_check"); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) checkPatterns(e Errors, table ...string) error {
	return l.compileAll(slices.Concat(e.Auth, e.Quota, e.Transport, e.TooLarge, e.Retry, e.LoginPrompt, e.Sandbox), table...)
}

func (l *layer) compileAll(patterns []string, table ...string) error {
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return fault.Usage("%s: %v", tomlfile.Position(l.name, l.text, table...), err)
		}
	}
	return nil
}

// findProblem returns a key with an invalid value and what is wrong with it. problem is "" if the definition is valid.
func (d *Definition) findProblem() (key, problem string) {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	switch {
	case d.Name == "" || strings.Trim(d.Name, nameCharacters) != "" || d.Name[0] == '-':
		return "", "a name holds only letters, digits, - and _, and does not start with -"
	case len(d.Command) == 0 || d.Command[0] == "":
		return "command", `command is required, as in command = ["my-agent", "--headless"]`
	case d.Locality != "cloud" && d.Locality != "local":
		return "locality", fmt.Sprintf(`locality is "cloud" or "local", not %q`, d.Locality)
	case d.Home != "" && d.Home != "closed" && d.Home != "open":
		return "home", fmt.Sprintf(`home is "closed" or "open", not %q`, d.Home)
	case d.Answer != "stdout" && d.Answer != "file":
		return "answer", fmt.Sprintf(`answer is "stdout" or "file", not %q`, d.Answer)
	case d.Dialect != "" && !slices.Contains(dialect.Names(), d.Dialect):
		return "dialect", fmt.Sprintf("dialect %q is not one of %s", d.Dialect, strings.Join(dialect.Names(), ", "))
	case d.Server != "" && !slices.Contains(dialect.ServerNames(), d.Server):
		return "server", fmt.Sprintf("server %q is not one of %s", d.Server, strings.Join(dialect.ServerNames(), ", "))
	case d.Server != "" && d.Endpoint == "":
		return "server", "server needs an endpoint"
	case !slices.Contains([]ToolAccess{"", ToolViaMCP, ToolViaShell, NoToolAccess}, d.Tool.Via):
		return "tool", fmt.Sprintf(`tool.via is "mcp", "shell" or "none", not %q`, d.Tool.Via)
	case d.Linger < time.Millisecond:
		return "linger", `linger is a duration in quotes, such as "5s"`
	}
	for key, n := range map[string]int{
		"max_parallel": d.MaxParallel, "max_prompt": d.MaxPrompt, "max_retries": d.MaxRetries, "max_items": d.MaxItems, "max_chars": d.MaxChars,
	} {
		if n < 0 {
			return key, key + " cannot be negative"
		}
	}
	return d.findEffortProblem()
}

func (d *Definition) findListProblem() (key, problem string) {
	rules := []struct {
		keys  map[string][]string
		valid func(string) bool
		want  string
	}{
		{
			keys: map[string][]string{
				"writable": d.Writable, "readable": d.Readable, "settings": d.Settings, "private": d.Private, "login_files": d.LoginFiles,
			},
			valid: isRooted,
			want:  "a path that starts with /, ~/ or a variable",
		},
		{
			keys:  map[string][]string{"pass_env": d.PassEnv, "keys": d.Keys, "session_markers": d.SessionMarkers},
			valid: isNamePattern,
			want:  "a variable's name, in which * stands for anything",
		},
		{
			keys: map[string][]string{
				"files": slices.Collect(maps.Keys(d.Files)), "write_files": slices.Collect(maps.Keys(d.WriteFiles)),
				"tool.files": slices.Collect(maps.Keys(d.Tool.Files)), "effort_files": d.effortFileNames(),
			},
			valid: filepath.IsLocal,
			want:  "a relative path without ..",
		},
	}
	for _, rule := range rules {
		for key, values := range rule.keys {
			for _, value := range values {
				if !rule.valid(value) {
					return key, fmt.Sprintf("%s: %q is not %s", key, value, rule.want)
				}
			}
		}
	}
	for _, pattern := range d.AuthBilled {
		if _, err := regexp.Compile(pattern); err != nil {
			return "auth_billed", "auth_billed: " + err.Error()
		}
	}
	for _, level := range d.CannotNest {
		// Level copy is not allowed, because there the CLI's own sandbox is the only protection.
		if level != sandbox.Bubblewrap && level != sandbox.Landlock && level != sandbox.Seatbelt {
			return "cannot_nest", fmt.Sprintf("cannot_nest: %q is not one of bubblewrap, landlock, seatbelt", level)
		}
	}
	return "", ""
}

// Warnings describes the values that have no effect. They are not errors, because earlier releases accepted them.
func (d *Definition) Warnings() (warnings []string) {
	for _, path := range d.Hide {
		if !isRooted(path) {
			warnings = append(warnings, fmt.Sprintf("%s does not hide %q: a path in hide must start with /, ~/ or a variable.", d.Name, path))
		}
	}
	if d.toolOffBy != "" && !d.NoTools {
		const text = `%s cannot run commands or read history, because you changed its %s. To give it the tool anyway, add tool.via = "mcp".`
		warnings = append(warnings, fmt.Sprintf(text, d.Name, d.toolOffBy))
	}
	return warnings
}

func isRooted(p string) bool {
	return filepath.IsAbs(p) || p == "~" || strings.HasPrefix(p, "~/") || strings.HasPrefix(p, "$")
}

func isNamePattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err == nil && pattern != "" && !strings.Contains(pattern, "=")
}
