package runfolder

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"conduct/conductor/journal"
	"conduct/internal/lists"
	"conduct/internal/xdg"
)

// seal is what the user's state holds for a tag: which run last got it, and a digest of that run. A run folder
// may be inside the project, where a checkout can overwrite it, so it counts only while it matches the digest.
type seal struct {
	Run    string `json:"run"`
	Events int    `json:"events"`
	Digest string `json:"digest"`
}

func tagPath(tag string) string {
	return filepath.Join(xdg.State(), "tags", fmt.Sprintf("%x", sha256.Sum256([]byte(tag))))
}

// PausedTag returns the tag that a run has in place of this one when it pauses.
func PausedTag(tag string) string { return "paused " + tag }

// Tag makes a run that is done the one that [Tagged] returns for its id, and for each of [Manifest.Tags]. A paused run gets only
// the [PausedTag] of each. It does nothing for a run without tags, or for one that somebody else started.
func (r *Record) Tag() error {
	if len(r.Tags) == 0 || r.adopted || r.Foreign() {
		return nil
	}
	_, digest, err := loadPrefix(r.Dir, r.Seq)
	if err != nil {
		return err
	}
	data, err := json.Marshal(seal{Run: r.ID, Events: r.Seq, Digest: digest})
	if err != nil {
		return err
	}
	tags := append([]string{r.ID}, r.Tags...)
	if !r.Finished() {
		tags = lists.Map(r.Tags, PausedTag)
	}
	for _, tag := range tags {
		if err := os.MkdirAll(filepath.Dir(tagPath(tag)), 0o700); err != nil {
			return err
		}
		if err := replaceFile(tagPath(tag), data); err != nil {
			return err
		}
	}
	return nil
}

// Tagged returns the user's own run that last got a tag, as it was then. It returns nil if there is none, or if
// its folder is gone or was altered. Its work does not depend on the number of runs.
func Tagged(tag string) *Record {
	var s seal
	data, err := os.ReadFile(tagPath(tag))
	if err != nil || json.Unmarshal(data, &s) != nil || !IsPlainName(s.Run) {
		return nil
	}
	open, _ := readEntry(s.Run + entrySuffix)
	restricted, _ := readEntry(s.Run + restrictedSuffix)
	dir := cmp.Or(open.Dir, restricted.Dir)
	if dir == "" {
		return nil
	}
	record, digest, err := loadPrefix(dir, s.Events)
	if err != nil || digest != s.Digest {
		return nil
	}
	return record
}

// loadPrefix reads a run up to the event with the number last, and returns the digest of what it has read.
func loadPrefix(dir string, last int) (record *Record, digest string, err error) {
	if record, err = LoadManifest(dir); err != nil {
		return nil, "", err
	}
	manifest, err := os.ReadFile(filepath.Join(dir, ManifestFile))
	if err != nil {
		return nil, "", fmt.Errorf("reading the run: %w", err)
	}
	events, err := journal.Read(filepath.Join(dir, JournalFile))
	if err != nil {
		return nil, "", err
	}
	events = events[:min(last, len(events))]
	hash := sha256.New()
	hash.Write(manifest)
	for _, e := range events {
		fmt.Fprintf(hash, "%d %q %q %s\n", e.Seq, e.Kind, e.Key, e.Data)
	}
	return record, fmt.Sprintf("%x", hash.Sum(nil)), record.Apply(events...)
}
