// Package sarif writes findings as SARIF 2.1.0, with the fields that GitHub code scanning requires.
package sarif

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Rule is a kind of finding.
type Rule struct{ ID, Summary, Help string }

// Finding is one result.
type Finding struct {
	Rule Rule
	// Warning lowers the level from "error".
	Warning bool
	Message string
	// Locations must not be empty, since code scanning drops a result without a location. The first is the main one.
	Locations []Location
	// Identity distinguishes the finding from others with the same rule and file. Edits nearby should not change it.
	Identity string
}

// Location is a range of lines in a file. Path is relative to the repository's root.
type Location struct {
	Path          string
	Line, EndLine int
	// Width is the length of the last line in UTF-16 code units, if known.
	Width int
	Note  string
}

type object = map[string]any

// Encode returns the SARIF log of one run of conduct. A log with no findings is still useful: it closes earlier alerts.
func Encode(version string, findings []Finding) ([]byte, error) {
	var ids []string
	rules := []object{}
	results := []object{}
	seen := map[string]int{}
	for _, f := range findings {
		if !slices.Contains(ids, f.Rule.ID) {
			ids = append(ids, f.Rule.ID)
			rules = append(rules, object{
				"id":               f.Rule.ID,
				"name":             f.Rule.ID,
				"shortDescription": text(f.Rule.Summary),
				"fullDescription":  text(f.Rule.Summary),
				"help":             text(f.Rule.Help),
			})
		}
		fingerprint := fmt.Sprintf("%.8x", sha256.Sum256([]byte(f.Rule.ID+"\x00"+f.Locations[0].Path+"\x00"+f.Identity)))
		seen[fingerprint]++
		result := object{
			"ruleId":              f.Rule.ID,
			"ruleIndex":           slices.Index(ids, f.Rule.ID),
			"level":               "error",
			"message":             message(f.Message),
			"locations":           []object{f.Locations[0].object()},
			"partialFingerprints": object{"primaryLocationLineHash": fmt.Sprintf("%s:%d", fingerprint, seen[fingerprint])},
		}
		if f.Warning {
			result["level"] = "warning"
		}
		var related []object
		for i, location := range f.Locations[1:] {
			related = append(related, location.object())
			related[i]["id"] = i + 1
		}
		if related != nil {
			result["relatedLocations"] = related
		}
		results = append(results, result)
	}
	log, err := json.MarshalIndent(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs":    []object{{"tool": object{"driver": object{"name": "conduct", "version": version, "rules": rules}}, "results": results}},
	}, "", "  ")
	return append(log, '\n'), err
}

func (l Location) object() object {
	line := max(l.Line, 1)
	// A colon in the first segment would be read as the end of a scheme.
	uri := strings.ReplaceAll((&url.URL{Path: l.Path}).EscapedPath(), ":", "%3A")
	location := object{"physicalLocation": object{
		"artifactLocation": object{"uri": uri, "uriBaseId": "%SRCROOT%"},
		"region":           object{"startLine": line, "startColumn": 1, "endLine": max(l.EndLine, line), "endColumn": l.Width + 1},
	}}
	if l.Note != "" {
		location["message"] = message(l.Note)
	}
	return location
}

func text(s string) object { return object{"text": s} }

// message escapes what SARIF would read as a link or a placeholder.
func message(s string) object {
	return text(strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(s))
}
