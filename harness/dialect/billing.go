package dialect

import (
	"path/filepath"
	"strings"
)

// Billing says how a stored login is paid for, in words for the user. It is "" for a subscription, and if it is not known.
type Billing string

// The ways in which a stored login is known to cost money for each call.
const (
	ByToken       Billing = "billed by the token"
	PartlyByToken Billing = "billed by the token for some of its providers"
)

// geminiBilling treats every login except a Google account's as a key or as a Google Cloud project.
func geminiBilling(env Env) Billing {
	userSettings, _ := readSettings(filepath.Join(geminiFolder(env), "settings.json")) // prepareGemini reports a broken file
	switch lookup(userSettings, "security", "auth", "selectedType") {
	case nil, geminiAuthKey, "vertex-ai":
		return ByToken
	}
	return ""
}

// qwenBilling treats every stored key as billed by the token, except that of a plan.
func qwenBilling(env Env) Billing {
	s, _ := readSettings(filepath.Join(qwenFolder(env), "settings.json")) // prepareQwen reports a broken file
	var hasKey, hasPlan bool
	for _, model := range qwenModels(s) {
		name, _ := model["envKey"].(string)
		isPlan := strings.Contains(name, "_PLAN_")
		hasKey = hasKey || !isPlan
		hasPlan = hasPlan || isPlan
	}
	return billingOf(hasKey || !hasPlan, hasPlan)
}

// opencodeBilling looks at the logins of all providers, because each seat may name a model of another one.
func opencodeBilling(env Env) Billing {
	hasKey, hasOther := opencodeHasKeyInSettings(env), false
	logins := opencodeLogins(env)
	for provider := range logins {
		isKey := lookup(logins, provider, "type") == "api"
		hasKey = hasKey || isKey
		hasOther = hasOther || !isKey
	}
	return billingOf(hasKey, hasOther)
}

func billingOf(hasKey, hasOther bool) Billing {
	switch {
	case hasKey && hasOther:
		return PartlyByToken
	case hasKey:
		return ByToken
	}
	return ""
}
