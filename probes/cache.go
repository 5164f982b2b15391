package probes

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"conduct/harness"
	"conduct/internal/xdg"
)

// cacheLifetime limits how long a change that no file shows, such as a logout from a keychain, can go unnoticed.
const cacheLifetime = time.Hour

type cacheEntry struct {
	Key     string       `json:"key"`
	At      time.Time    `json:"at"`
	Results checkResults `json:"finding"`
}

func cachePath(d *harness.Definition) string {
	return filepath.Join(xdg.Cache(), "probes", d.Name+".json")
}

func cacheKey(d *harness.Definition, program string) string {
	definition, _ := json.Marshal(d) // strings, numbers and their lists always encode
	target, _ := filepath.EvalSymlinks(program)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(definition, harness.FileStamp(target), d.LoginStamp())))
}

// isCacheable reports whether the results of d's checks may be cached. They may not if the login check depends on no
// known file, because then nothing would show that its result has changed.
func isCacheable(d *harness.Definition) bool {
	if len(d.Auth) == 0 {
		return len(d.Version) > 0
	}
	return d.Isolated || len(d.LoginFiles) > 0
}

func loadCache(d *harness.Definition, program string) (checkResults, bool) {
	entry := loadJSON[cacheEntry](cachePath(d))
	age := time.Since(entry.At)
	return entry.Results, age >= 0 && age < cacheLifetime && entry.Key == cacheKey(d, program)
}

func saveCache(d *harness.Definition, program string, results checkResults) {
	if isCacheable(d) {
		saveJSON(cachePath(d), cacheEntry{Key: cacheKey(d, program), At: time.Now(), Results: results})
	}
}

func clearCache(d *harness.Definition) { _ = os.Remove(cachePath(d)) }
