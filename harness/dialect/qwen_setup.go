package dialect

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
)

func qwenFolder(env Env) string { return env.folder("QWEN_HOME", ".qwen") }

// prepareQwen gives the CLI a private home, with the user's providers and model. The home also has the command that
// [encodeGemini] uses, because qwen expands @path just as gemini does.
func prepareQwen(call Call) (Setup, error) {
	userFolder, home := qwenFolder(call.Env), filepath.Join(call.Scratch, "qwen")
	user, err := readSettings(filepath.Join(userFolder, "settings.json"))
	if err != nil {
		return Setup{}, err
	}
	s := settings{}
	for _, keys := range [][]string{
		{"security", "auth"}, {"modelProviders"}, {"providerProtocol"}, {"env"}, {"proxy"},
		{"model", "name"}, {"model", "baseUrl"}, {"model", "generationConfig"}, {"model", "reasoningEffort"},
	} {
		put(s, lookup(user, keys...), keys...)
	}
	if err := call.putFiles(s, "settings.json", "effort.json"); err != nil {
		return Setup{}, err
	}
	// A provider's model ignores the general setting.
	for _, model := range qwenModels(s) {
		put(model, lookup(s, "model", "generationConfig", "maxRetries"), "generationConfig", "maxRetries")
	}
	if err := writeSettings(filepath.Join(home, "settings.json"), s); err != nil {
		return Setup{}, err
	}
	if err := writeFile(filepath.Join(home, "commands", "task.md"), []byte(taskCommand(call.Images))); err != nil {
		return Setup{}, err
	}
	if variables, err := os.ReadFile(filepath.Join(userFolder, ".env")); err == nil {
		if err := writeFile(filepath.Join(home, ".env"), variables); err != nil {
			return Setup{}, err
		}
	}
	return Setup{Env: map[string]string{"QWEN_HOME": home}}, nil
}

// qwenModels returns the entries of all the providers in s.
func qwenModels(s settings) (models []settings) {
	providers, _ := s["modelProviders"].(settings)
	for _, provider := range providers {
		entries, _ := provider.([]any)
		for _, entry := range entries {
			if model, ok := entry.(settings); ok {
				models = append(models, model)
			}
		}
	}
	return models
}

// qwenHasLogin looks for a key that the CLI has stored, or for the key of a subscription. Its login with a browser
// no longer works, so that does not count.
func qwenHasLogin(env Env) bool {
	s, _ := readSettings(filepath.Join(qwenFolder(env), "settings.json")) // prepareQwen reports a broken file
	if lookup(s, "security", "auth", "selectedType") == "qwen-oauth" {
		return false
	}
	variables, _ := os.ReadFile(filepath.Join(qwenFolder(env), ".env"))
	for _, model := range qwenModels(s) {
		name, _ := model["envKey"].(string)
		isSubscription := strings.Contains(name, "CODING_PLAN") && env[name] != ""
		if name != "" && (isSubscription || lookup(s, "env", name) != nil || bytes.Contains(variables, []byte(name+"="))) {
			return true
		}
	}
	return lookup(s, "security", "auth", "apiKey") != nil || bytes.Contains(variables, []byte("OPENAI_API_KEY="))
}
