package dialect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	geminiLoginFile    = "oauth_creds.json"
	geminiKeychainFile = "gemini-credentials.json"
	geminiAuthKey      = "gemini-api-key"
	geminiAuthLogin    = "oauth-personal"
)

// encodeGemini sends the prompt as the argument of a command that prepareGemini defines. That is the only input in
// which the CLI does not expand @path. Escaping does not work, because the backslash before the @ reaches the model.
func encodeGemini(prompt string) string { return "/task\n" + prompt }

// taskCommand returns the text of the command /task, in which @{PATH} attaches a file.
func taskCommand(images []Image) string {
	words := []string{"Carry out the task below."}
	for _, image := range images {
		words = append(words, "@{"+image.Path+"}")
	}
	return strings.Join(words, " ")
}

func geminiFolder(env Env) string { return filepath.Join(env.folder("GEMINI_CLI_HOME", ""), ".gemini") }

// prepareGemini gives the CLI a private home, with links to the user's login. The CLI reads settings from another
// place only if root owns them, and it has no flag that turns off the user's hooks or its own transcripts.
func prepareGemini(call Call) (Setup, error) {
	userFolder := geminiFolder(call.Env)
	home := filepath.Join(call.Scratch, "gemini")
	privateFolder := filepath.Join(home, ".gemini")
	s, err := geminiSettings(call)
	if err != nil {
		return Setup{}, err
	}
	if err := writeSettings(filepath.Join(privateFolder, "settings.json"), s); err != nil {
		return Setup{}, err
	}
	command := fmt.Appendf(nil, "prompt = %q", taskCommand(call.Images))
	if err := writeFile(filepath.Join(privateFolder, "commands", "task.toml"), command); err != nil {
		return Setup{}, err
	}
	for _, name := range []string{geminiLoginFile, geminiKeychainFile, "google_accounts.json", "installation_id", ".env"} {
		if !exists(filepath.Join(userFolder, name)) {
			continue
		}
		if err := os.Symlink(filepath.Join(userFolder, name), filepath.Join(privateFolder, name)); err != nil {
			return Setup{}, err
		}
	}
	link := filepath.Join("gemini", ".gemini", geminiLoginFile)
	return Setup{
		Env:    map[string]string{"GEMINI_CLI_HOME": home},
		Finish: renewedLoginSaver(call.Scratch, link, filepath.Join(userFolder, geminiLoginFile)),
	}, nil
}

// geminiSettings returns the definition's settings, merged with the user's choice of login, model and billing.
func geminiSettings(call Call) (settings, error) {
	userSettings, err := readSettings(filepath.Join(geminiFolder(call.Env), "settings.json"))
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, keys := range [][]string{{"security", "auth"}, {"model", "name"}, {"modelConfigs"}, {"billing"}} {
		put(s, lookup(userSettings, keys...), keys...)
	}
	// The CLI would ignore a key if a login is selected, but conduct passes a key only when the key is meant to pay.
	if call.Env["GEMINI_API_KEY"] != "" && lookup(s, "security", "auth", "selectedType") == geminiAuthLogin {
		put(s, geminiAuthKey, "security", "auth", "selectedType")
	}
	if err := addGeminiOverrides(s, call.Files["effort.json"]); err != nil {
		return nil, err
	}
	return s, call.putFiles(s, "settings.json", "tools.json", "conduct-tool.json")
}

// addGeminiOverrides adds the list customOverrides of text to the user's own list, which merging would replace.
func addGeminiOverrides(s settings, text string) error {
	defined, err := parseSettings("effort.json", []byte(text))
	if added, _ := defined["customOverrides"].([]any); len(added) > 0 {
		own, _ := lookup(s, "modelConfigs", "customOverrides").([]any)
		put(s, append(own, added...), "modelConfigs", "customOverrides")
	}
	return err
}

// renewedLoginSaver returns a function that copies a renewed login to realPath. The CLI renews a login by renaming a
// new file, which replaces the link. If the real file changed during the call, it is newer and is kept.
func renewedLoginSaver(scratch, link, realPath string) func() error {
	before, err := os.ReadFile(realPath)
	if err != nil {
		return nil
	}
	return func() error {
		root, err := os.OpenRoot(scratch)
		if err != nil {
			return err
		}
		defer root.Close()
		if info, err := root.Lstat(link); err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // it was not renewed
		}
		renewed, err := root.ReadFile(link)
		if err != nil {
			return err
		}
		current, _ := os.ReadFile(realPath)
		if !json.Valid(renewed) || !bytes.Equal(current, before) {
			return nil
		}
		target, err := filepath.EvalSymlinks(realPath)
		if err != nil {
			return err
		}
		return renameio.WriteFile(target, renewed, 0o600)
	}
}

// geminiHasLogin checks the kind of login that the user has selected. Many users who moved to a key still have the
// file of a login that does not work.
func geminiHasLogin(env Env) bool {
	folder := geminiFolder(env)
	userSettings, _ := readSettings(filepath.Join(folder, "settings.json")) // prepareGemini reports a broken file
	variables, _ := os.ReadFile(filepath.Join(folder, ".env"))
	hasKey := bytes.Contains(variables, []byte("_API_KEY")) || exists(filepath.Join(folder, geminiKeychainFile))
	selected := lookup(userSettings, "security", "auth", "selectedType")
	if selected == nil && env["GOOGLE_GENAI_USE_VERTEXAI"] == "true" {
		selected = "vertex-ai"
	}
	switch selected {
	case geminiAuthLogin:
		return exists(filepath.Join(folder, geminiLoginFile)) || exists(filepath.Join(folder, geminiKeychainFile))
	case nil, geminiAuthKey:
		return hasKey && env["GEMINI_API_KEY"] == ""
	default: // Google Cloud's own credentials
		return env["GOOGLE_API_KEY"] == ""
	}
}

// geminiUsesKeyring looks for a key that was typed into the CLI's dialog. The CLI prefers a key in its environment.
func geminiUsesKeyring(env Env) bool {
	userSettings, _ := readSettings(filepath.Join(geminiFolder(env), "settings.json")) // prepareGemini reports a broken file
	return lookup(userSettings, "security", "auth", "selectedType") == geminiAuthKey && env["GEMINI_API_KEY"] == "" &&
		keyringHas(env, "gemini-cli-api-key", "default-api-key")
}
