package harness

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"conduct/internal/lists"
	"conduct/internal/textfile"
)

// unreadableExpiry stands for a login file that is not JSON. A CLI may be writing it at this moment.
var unreadableExpiry = time.Unix(0, 0)

// dueExpiries returns, in order, the expiry of each stored login that a CLI might renew if it started now.
func (d *Definition) dueExpiries() []time.Time {
	var expiries []time.Time
	for _, path := range expandPaths(d.LoginFiles) {
		text, err := textfile.Read(path, maxFileBytes)
		if err != nil {
			continue
		}
		var login any
		if err := json.Unmarshal([]byte(text), &login); err != nil {
			return []time.Time{unreadableExpiry}
		}
		expiries = append(expiries, findExpiries(login, strings.Split(d.LoginExpiry, "."))...)
	}
	slices.SortFunc(expiries, time.Time.Compare)
	return lists.Filter(expiries, time.Now().Add(renewalMargin).After)
}

// findExpiries follows keys, of which * stands for every key, to Unix times in milliseconds or to JSON Web Tokens.
func findExpiries(value any, keys []string) (expiries []time.Time) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if len(keys) > 0 && (keys[0] == key || keys[0] == "*") {
				expiries = append(expiries, findExpiries(inner, keys[1:])...)
			}
		}
	case float64:
		if len(keys) == 0 && value > 0 { // 0 marks a login that never expires
			return []time.Time{time.UnixMilli(int64(value))}
		}
	case string:
		if parts := strings.Split(value, "."); len(parts) == 3 {
			var claims struct{ Exp float64 }
			if text, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(text, &claims) == nil {
				return findExpiries(1000*claims.Exp, keys)
			}
		}
	}
	return expiries
}
