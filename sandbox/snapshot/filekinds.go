package snapshot

import (
	"path"
	"slices"
	"strings"
)

var (
	cliSettingsFiles     = []string{".mcp.json", "opencode.json", "opencode.jsonc", ".geminiignore", ".claude", ".agents"}
	cliSettingsPathParts = []string{
		"/.codex/", "/.gemini/", "/.opencode/", "/.agent/", "/.agents/", "/.claude/settings", "/.claude/rules/",
		"/.claude/skills/", "/.claude/agents/", "/.claude/commands/", "/.claude/output-styles/", "/.claude/plugins/",
		"/.qwen/", "/.github/copilot/", "/.github/extensions/", "/.github/agents/", "/.github/skills/",
		"/.github/mcp.json/", "/.github/lsp.json/",
	}
	instructionFiles = []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", "QWEN.md"}
)

// hasHiddenPart reports whether the path contains one of parts, each of which starts with "/.".
func hasHiddenPart(name string, parts []string) bool {
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return false
	}
	name = "/" + name + "/"
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// isCLISettings reports whether an agent CLI would run or obey the file if it found it in its working folder.
func isCLISettings(name string) bool {
	name = strings.ToLower(name)
	// copilot's hooks are JSON files. Projects also keep their git hooks in that folder.
	if path.Ext(name) == ".json" && hasHiddenPart(name, []string{"/.github/hooks/"}) {
		return true
	}
	return slices.Contains(cliSettingsFiles, path.Base(name)) || hasHiddenPart(name, cliSettingsPathParts)
}

// IsInstruction reports whether an agent CLI would load the file as instructions for every prompt.
func IsInstruction(name string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(instructionFiles, func(file string) bool {
		return file == base || caseInsensitiveNames && strings.EqualFold(file, base)
	})
}
