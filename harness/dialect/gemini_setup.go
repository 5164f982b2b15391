package dialect

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const (
	geminiLogin    = "oauth_creds.json"
	geminiKeychain = "gemini-credentials.json"
	geminiByKey    = "gemini-api-key"
	geminiByLogin  = "oauth-personal"
)

// encodeGemini sends the prompt as the argument of a command that prepareGemini defines. That is the only
// input in which the CLI leaves @path alone: it passes a backslash before the @ on to the model.
func encodeGemini(prompt string) string { return "/task\n" + prompt }

func geminiFolder(env Env) string { return filepath.Join(env.folder("GEMINI_CLI_HOME", ""), ".gemini") }

// prepareGemini gives the CLI a home of its own, with links to the user's login. It takes settings from
// nowhere else unless root owns them, and has no flag that stops the user's hooks or its own transcripts.
func prepareGemini(call Call) (Setup, error) {
	users, home := geminiFolder(call.Env), filepath.Join(call.Scratch, "gemini")
	own := filepath.Join(home, ".gemini")
	s, err := geminiSettings(call)
	if err != nil {
		return Setup{}, err
	}
	err = errors.Join(
		writeSettings(filepath.Join(own, "settings.json"), s),
		writeFile(filepath.Join(own, "commands", "task.toml"), []byte(`prompt = "Carry out the task below."`)))
	for _, name := range []string{geminiLogin, geminiKeychain, "google_accounts.json", "installation_id", ".env"} {
		if exists(filepath.Join(users, name)) {
			err = errors.Join(err, os.Symlink(filepath.Join(users, name), filepath.Join(own, name)))
		}
	}
	return Setup{
		Env:    map[string]string{"GEMINI_CLI_HOME": home},
		Finish: keepRenewedLogin(call.Scratch, filepath.Join("gemini", ".gemini", geminiLogin), filepath.Join(users, geminiLogin)),
	}, err
}

// geminiSettings are the definition's, with the user's choice of login, model and billing.
func geminiSettings(call Call) (settings, error) {
	users, err := readSettings(filepath.Join(geminiFolder(call.Env), "settings.json"))
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, keys := range [][]string{{"security", "auth"}, {"model", "name"}, {"modelConfigs"}, {"billing"}} {
		put(s, lookUp(users, keys...), keys...)
	}
	// The CLI would ignore a key beside a login, but conduct passes one only when it is meant to pay.
	if call.Env["GEMINI_API_KEY"] != "" && lookUp(s, "security", "auth", "selectedType") == geminiByLogin {
		put(s, geminiByKey, "security", "auth", "selectedType")
	}
	for _, name := range []string{"settings.json", "tools.json"} {
		defined, err := parseSettings(name, []byte(call.Files[name]))
		if err != nil {
			return nil, err
		}
		put(s, defined)
	}
	return s, nil
}

// keepRenewedLogin returns a function that moves a renewed login to its real place. The CLI renews by
// rename, which replaces the link. A login that has changed in the meantime is newer, and stays.
func keepRenewedLogin(scratch, link, place string) func() error {
	before, err := os.ReadFile(place)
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
		if now, _ := os.ReadFile(place); err != nil || !json.Valid(renewed) || !bytes.Equal(now, before) {
			return err
		}
		if place, err = filepath.EvalSymlinks(place); err != nil {
			return err
		}
		return renameio.WriteFile(place, renewed, 0o600)
	}
}

// geminiHasLogin goes by the kind of login that the user has selected. Many who moved to a key still have
// the file of a login that no longer works.
func geminiHasLogin(env Env) bool {
	folder := geminiFolder(env)
	users, _ := readSettings(filepath.Join(folder, "settings.json")) // prepareGemini reports a broken file
	variables, _ := os.ReadFile(filepath.Join(folder, ".env"))
	hasKey := bytes.Contains(variables, []byte("_API_KEY")) || exists(filepath.Join(folder, geminiKeychain))
	selected := lookUp(users, "security", "auth", "selectedType")
	if selected == nil && env["GOOGLE_GENAI_USE_VERTEXAI"] == "true" {
		selected = "vertex-ai"
	}
	switch selected {
	case geminiByLogin:
		return exists(filepath.Join(folder, geminiLogin)) || exists(filepath.Join(folder, geminiKeychain))
	case nil, geminiByKey:
		return hasKey && env["GEMINI_API_KEY"] == ""
	default: // Google Cloud's own credentials
		return env["GOOGLE_API_KEY"] == ""
	}
}
