package dialect

import (
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
)

// maxClaudeImageBytes limits the images in one prompt. The model can open the others with the file tool, which shrinks them.
const maxClaudeImageBytes = 3 << 20

func prepareClaude(call Call) (Setup, error) {
	setup, err := prepareClaudeSettings(call)
	if blocks := claudeImageBlocks(call.Images); len(blocks) > 0 {
		setup.Args = append(setup.Args, "--input-format", "stream-json")
		setup.Encode = func(prompt string) string {
			content := slices.Concat(blocks, []settings{{"type": "text", "text": encodeClaude(prompt)}})
			line, _ := json.Marshal(settings{"type": "user", "message": settings{"role": "user", "content": content}}) // It always encodes.
			return string(line) + "\n"
		}
	}
	return setup, err
}

func claudeImageBlocks(images []Image) (blocks []settings) {
	left := maxClaudeImageBytes
	for _, image := range images {
		if len(image.Data) <= left {
			left -= len(image.Data)
			source := settings{"type": "base64", "media_type": http.DetectContentType(image.Data), "data": image.Data}
			blocks = append(blocks, settings{"type": "image", "source": source})
		}
	}
	return blocks
}

// prepareClaudeSettings does nothing unless the definition has the file claude-settings.json. Then the CLI gets a copy of the
// user's settings, in which each key of that file replaces the user's, and null removes it. The CLI's own merging
// could add a hook or a plugin, but not remove one.
func prepareClaudeSettings(call Call) (Setup, error) {
	text, isDefined := call.Files["claude-settings.json"]
	if !isDefined {
		return Setup{}, nil
	}
	defined, err := parseSettings("claude-settings.json", []byte(text))
	if err != nil {
		return Setup{}, err
	}
	// A broken file is an error. Without it the code might go to the vendor, and not to the user's gateway.
	s, err := readSettings(filepath.Join(call.Env.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
	if err != nil {
		return Setup{}, err
	}
	maps.Copy(s, defined)
	maps.DeleteFunc(s, func(_ string, value any) bool { return value == nil })
	path := filepath.Join(call.Scratch, "claude-settings.json")
	return Setup{Args: []string{"--settings", path}}, writeSettings(path, s)
}
