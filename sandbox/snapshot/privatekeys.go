package snapshot

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
)

var (
	// keyBody matches what follows a private key's header: real or escaped line ends, PEM's own headers, any punctuation, as
	// of a string literal, a comment or a patch, and then the key. Code that only mentions the header does not match.
	keyBody = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?: BLOCK)?-----(?:\\+[nr]|[^A-Za-z0-9]|[A-Za-z-]+: [^\n\\]*)*[A-Za-z0-9+/]{32}`)
	})
	// nearbyKeyBody also allows words in between, such as a call for each line. It then asks for the bytes with which the
	// encoding of a key starts.
	nearbyKeyBody = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?: BLOCK)?-----.{0,200}?\b(?:M[CEFHI][A-Za-z0-9]|b3Bl|l[IQ])[A-Za-z0-9+/]{36}`)
	})
)

func containsPrivateKey(content []byte) bool {
	head := "\n" + string(content[:min(len(content), 512)])
	isKeyFile := strings.HasPrefix(head, "\nPuTTY-User-Key-File-") || strings.Contains(head, "\nAGE-SECRET-KEY-1")
	if bytes.HasPrefix(content, []byte("\xFF\xFE")) || bytes.HasPrefix(content, []byte("\xFE\xFF")) {
		content = bytes.ReplaceAll(content[2:], []byte{0}, nil) // PowerShell saves a command's output as UTF-16.
	}
	return isKeyFile || containsPEMKey(content) || containsEncodedPEMKey(content)
}

// encodedStarts maps the base64 of "-----BEGIN " to the text that stands before it, for each of the three offsets at which it can
// be in a longer text. A leading x says that it is not at the start of a file.
var encodedStarts = map[string]string{"LS0tLS1CRUdJTi": "", "LS0tLUJFR0lO": "x-", "LS0tQkVHSU4g": "x--"}

// containsEncodedPEMKey finds a key in base64, as in a kubeconfig, or in a Kubernetes secret that holds a service account.
func containsEncodedPEMKey(content []byte) bool {
	for start, before := range encodedStarts {
		for rest := content; ; rest = rest[len(start):] {
			at := bytes.Index(rest, []byte(start))
			if at < 0 {
				break
			}
			rest = rest[at:]
			decoded, _ := base64.StdEncoding.AppendDecode([]byte(before), rest[:min(len(rest), 256)]) // What precedes an error is enough.
			if containsPEMKey(decoded) {
				return true
			}
		}
	}
	return false
}

func containsPEMKey(content []byte) bool {
	for rest := content; ; {
		before, after, found := bytes.Cut(rest, []byte("PRIVATE KEY"))
		if !found {
			return false
		}
		// A file that starts with the header is a key file, whatever follows.
		startsFile := len(rest) == len(content) && len(before) < 40 && bytes.HasPrefix(bytes.TrimSpace(before), []byte("-----BEGIN"))
		isHeader := bytes.Contains(before[max(0, len(before)-32):], []byte("-----BEGIN "))
		next := after[:min(len(after), 1024)]
		if startsFile || isHeader && (keyBody().Match(next) || nearbyKeyBody().Match(next)) {
			return true
		}
		rest = after
	}
}
