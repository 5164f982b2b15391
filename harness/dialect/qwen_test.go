package dialect

import (
	"maps"
	"testing"
)

func TestQwensLoginIsAStoredKeyOrASubscription(t *testing.T) {
	const plan = "BAILIAN_CODING_PLAN_API_KEY"
	const provider = `"modelProviders": {"openai": [{"id": "m", "envKey": "` + plan + `"}]}`
	const stored = `"env": {"` + plan + `": "k"}`
	for name, c := range map[string]struct {
		settings string
		env      Env
		want     bool
	}{
		"provider without a key": {provider, nil, false},
		"key in the settings":    {provider + "," + stored, nil, true},
		"subscription's key":     {provider, Env{plan: "k"}, true},
		"key of no provider":     {stored, nil, false},
		"login with a browser":   {provider + "," + stored + `, "security": {"auth": {"selectedType": "qwen-oauth"}}`, nil, false},
	} {
		env := callAtHome(t, map[string]string{".qwen/settings.json": "{" + c.settings + "}"}).Env
		maps.Copy(env, c.env)
		if got := qwenHasLogin(env); got != c.want {
			t.Errorf("%s: has a login: %t", name, got)
		}
	}
}

func TestQwensErrorIsAFailureEvenIfReportedAsSuccess(t *testing.T) {
	const message = "[API Error: 401 status code (no body)]"
	if e := decodeQwen([]byte(`{"type":"result","is_error":false,"result":"` + message + `"}`)); !e.Done || e.Failure != message {
		t.Errorf("got %+v", e)
	}
}
