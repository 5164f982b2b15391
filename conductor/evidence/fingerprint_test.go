package evidence_test

import (
	"testing"

	"conduct/conductor/evidence"
)

func TestAFingerprintHoldsWhileItsLinesAreUnchanged(t *testing.T) {
	const text = "a()\nif x {\n  pay(1)\n}\nreturn\nb()\nreturn\n"
	found := func(line int, quote string) evidence.Citation {
		return evidence.Citation{File: "f", Line: line, Quote: quote, Check: evidence.Verified}
	}
	for name, c := range map[string]struct {
		cited evidence.Citation
		later string
		holds bool
	}{
		"moved":                       {found(3, "pay"), "new()\n" + text, true},
		"saved on Windows":            {found(1, "a()"), "\uFEFFa()\r\nif x {", true},
		"edited outside of the quote": {found(3, "pay"), "if x {\n  pay(2)\n}\n", false},
		"indented":                    {found(3, "pay(1)"), "if x {\n    pay(1)\n}\n", false},
		"an equal line is left":       {found(5, "return"), "a()\nreturn 1\nb()\nreturn\n", false},
		"quoted without line breaks":  {found(2, "if x { pay(1) }"), "if x {\n  pay(2)\n}\n", false},
		"deleted":                     {found(1, "a()"), "", false},
		"a removed line":              {found(6, "guard()"), "new()\n" + text, true},
		"a removed last line":         {found(8, "guard()"), "new()\n" + text, false},
		"not found, in the same file": {evidence.Citation{File: "f", Quote: "nothing"}, text, true},
		"not found, in an edited one": {evidence.Citation{File: "f", Quote: "nothing"}, "new()\n" + text, false},
		"in a file that is missing":   {evidence.Citation{File: "missing", Quote: "x"}, "new()\n", true},
		"only a command, same change": {evidence.Citation{File: "command:1", Check: evidence.Verified}, text, true},
		"only a command, new change":  {evidence.Citation{File: "command:1", Check: evidence.Verified}, text + "c()\n", false},
	} {
		files := func(text string) evidence.Files {
			return func(path string) string { return map[string]string{"f": text}[path] }
		}
		fingerprint := evidence.NewFingerprint([]evidence.Citation{c.cited}, files(text), []string{"f"})
		if !fingerprint.Holds(files(text)) || fingerprint.Holds(files(c.later)) != c.holds {
			t.Errorf("%s: want %v for %+v", name, c.holds, fingerprint)
		}
	}
}
