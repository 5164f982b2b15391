package secrets_test

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"conduct/internal/secrets"
)

func randomSecret(random *rand.Rand) string {
	const letters = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789"
	others := []string{"\n", `\`, `"`, "'", " ", "/", "+", "%", "&", "é", "-"}
	var secret strings.Builder
	for i := range 24 + random.IntN(300) {
		if i%9 == 8 && random.IntN(2) == 0 {
			secret.WriteString(others[random.IntN(len(others))])
		}
		secret.WriteByte(letters[random.IntN(len(letters))])
	}
	return secret.String()
}

func TestNoLongPartOfASecretIsLeftInAnyForm(t *testing.T) {
	inJSON := func(s string) string {
		data, _ := json.Marshal(s)
		return string(data)
	}
	forms := map[string]func(string) string{
		"whole":      func(s string) string { return s },
		"JSON":       inJSON,
		"JSON twice": func(s string) string { return inJSON(inJSON(s)) },
		"ASCII":      strconv.QuoteToASCII,
		"URL":        url.QueryEscape,
		"shell":      func(s string) string { return strings.NewReplacer("'", `'\''`, " ", `\ `).Replace(s) },
		"base64":     func(s string) string { return base64.StdEncoding.EncodeToString([]byte("user:" + s)) },
		"prefixed":   func(s string) string { return strings.ReplaceAll(s, "\n", "\nE       ") },
		"wrapped":    func(s string) string { return s[:5] + "\n  " + s[5:11] + "\n  " + s[11:] },
		"cut":        func(s string) string { return s[:12] + "..." + s[len(s)-13:] },
		"fragment":   func(s string) string { return s[4:22] },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		secret := randomSecret(random)
		known := secrets.New([]string{"TOKEN=" + secret})
		for name, form := range forms {
			printed := form(secret)
			got := known.Remove("<<< " + printed + " >>>")
			if !strings.HasPrefix(got, "<<< ") || !strings.HasSuffix(got, " >>>") || !strings.Contains(got, "$TOKEN") {
				t.Fatalf("%s of %q: got %q", name, secret, got)
			}
			const longPart = 12
			for i := 0; i+longPart <= len(printed); i++ {
				if part := printed[i : i+longPart]; strings.Contains(got, part) && !strings.Contains(part, "  ") {
					t.Fatalf("%s of %q: %q is left in %q", name, secret, part, got)
				}
			}
		}
	}
}

func TestRemove(t *testing.T) {
	known := secrets.New([]string{"CI=true", "PIN=p@$$w0rd!", "WORDS=correct-horse-battery", "DB=postgres://app:s3cr3t-pw@localhost/shop"})
	for text, want := range map[string]string{
		"true: postgres is not correct on localhost": "true: postgres is not correct on localhost",
		"login p@$$w0rd! failed":                     "login $PIN failed",
		"assert 'correct-h...ttery' == ''":           "assert '$WORDS...$WORDS' == ''",
		"password s3cr3t-pw refused":                 "password $DB refused",
	} {
		if got := known.Remove(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	known := secrets.New([]string{"KEY=Zx81Qm42Lp07"})
	if got := string(known.RemoveFromJSON([]byte(`{"a": ["\"Zx81Qm42Lp07", 1]}`))); got != `{"a": ["\"$KEY", 1]}` {
		t.Errorf("got %s", got)
	}
}

func TestAValueIsRemovedInAnotherCaseAsBytesAndAsAPasswordAlone(t *testing.T) {
	known := secrets.New([]string{"TOKEN=Qx7Lm2Vb9Zt4", "DSN=host=db user=app password=swordfish"})
	for _, text := range []string{"QX7LM2VB9ZT4", "qx7lm2vb9zt4", "51 78 37 4C 6D 32 56 62", "81, 120, 55, 76, 109, 50", "swordfish"} {
		if got := known.Remove(text); got != "$TOKEN" && got != "$DSN" {
			t.Errorf("%q became %q", text, got)
		}
	}
}
