// Package digest gives values a short name that is equal only for equal values.
package digest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Of returns the SHA-256 of the values' JSON, in hex. It panics for a value that has no JSON form, such as a function.
// JSON does not keep bytes of a string that are not UTF-8, so pass such text as a []byte.
func Of(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
