package change

import (
	"fmt"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strings"
	"unicode"

	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
)

// Level is how much a mistake in a change could cost.
type Level string

// The levels, from lowest to highest.
const (
	Low     Level = "low"
	Medium  Level = "medium"
	High    Level = "high"
	Release Level = "release"
)

// AtLeast reports whether l is as high as other.
func (l Level) AtLeast(other Level) bool {
	order := []Level{Low, Medium, High, Release}
	return slices.Index(order, l) >= slices.Index(order, other)
}

// Rating is a level and the reason for it.
type Rating struct {
	Level Level
	Why   string
}

// Raise returns the higher of two ratings, or r if their levels are equal.
func (r Rating) Raise(other Rating) Rating {
	if r.Level.AtLeast(other.Level) {
		return r
	}
	return other
}

// Risk rates edits by fixed rules. An edit counts as code unless it clearly changes only docs, comments or formatting.
func Risk(edits []git.Edit, highRisk glob.Set) Rating {
	rating := Rating{Low, "only docs, comments or formatting change"}
	for _, e := range edits {
		switch word := sensitiveWord(e.Path); {
		case highRisk.Match(e.Path):
			return Rating{High, e.Path + " matches high_risk in conduct.toml"}
		case IsDocument(e) || sameCode(e):
		case word != "":
			rating = rating.Raise(Rating{High, fmt.Sprintf("%s has %q in its path", e.Path, word)})
		default:
			rating = rating.Raise(Rating{Medium, e.Path + " is code or configuration"})
		}
	}
	return rating
}

const sensitiveWords = `auth authn authz authenticate authentication authenticator authorize authorization authorisation oauth oauth2
	login password passwords permission permissions credentials jwt sso saml rbac
	pay payment payments billing checkout payout payouts refund refunds
	crypto crypt cryptography cipher encrypt encryption decrypt signing migrate migration migrations`

// sensitiveWord returns the first of sensitiveWords in a path, or "". It compares whole words, also in camelCase, so
// "author" does not match "auth".
func sensitiveWord(name string) string {
	var words strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			words.WriteByte(' ')
		}
		previous = r
		if !unicode.IsLetter(r) {
			r = ' '
		}
		words.WriteRune(unicode.ToLower(r))
	}
	for word := range strings.FieldsSeq(words.String()) {
		if slices.Contains(strings.Fields(sensitiveWords), word) {
			return word
		}
	}
	return ""
}

// IsGuide reports whether a file holds instructions for reviews only. No CLI loads it by itself, so it stays in the copy.
func IsGuide(name string) bool { return path.Base(name) == "REVIEW.md" }

// IsDocument reports whether an edit is to prose, or to an image in the docs.
func IsDocument(e git.Edit) bool {
	hidden := strings.Contains("/"+e.Path, "/.") && !strings.HasPrefix(e.Path, ".github/")
	if hidden || e.New.Exists() && e.New.Mode != git.Regular || snapshot.IsInstruction(e.Path) || IsGuide(e.Path) {
		return false
	}
	name := strings.ToLower(e.Path)
	extension := path.Ext(name)
	inDocs := strings.HasPrefix(name, "doc/") || strings.Contains("/"+name, "/docs/")
	switch extension {
	case ".md", ".markdown", ".rst", ".adoc":
		return true
	case ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp":
		return inDocs
	case "", ".txt":
		stem := strings.TrimSuffix(path.Base(name), extension)
		return slices.Contains([]string{"readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "notes"}, stem) ||
			inDocs && extension != "" && !strings.HasPrefix(stem, "requirements") && stem != "cmakelists"
	}
	return false
}

// These are the file extensions of languages whose comments start with "//" and with "#". In the second group,
// indentation may change what the code does.
const (
	slashLanguages = " .go .js .jsx .mjs .cjs .ts .tsx .java .kt .scala .swift .c .h .cc .cpp .hpp .cs .rs .dart .php "
	hashLanguages  = " .py .rb .sh .bash .pl .r .ex .exs .toml .yaml .yml "
)

func isSource(name string) bool {
	extension := path.Ext(name)
	if extension == ".ts" {
		return false // This is also the extension of a video format.
	}
	return strings.Contains(slashLanguages+hashLanguages, " "+strings.ToLower(extension)+" ")
}

// sameCode reports whether an edit changes only comments and formatting.
func sameCode(e git.Edit) bool {
	if e.Old.Mode != e.New.Mode || e.Old.TooLarge || e.New.TooLarge || e.New.Mode == git.Symlink {
		return false
	}
	old, latest := string(displayText(e.Old.Data)), string(displayText(e.New.Data))
	switch extension := " " + strings.ToLower(path.Ext(e.Path)) + " "; {
	case extension == " .go ":
		// A comment above import "C" is C code.
		return !strings.Contains(latest, `"C"`) && slices.Equal(goTokens(old), goTokens(latest))
	case strings.Contains(slashLanguages, extension):
		return slices.Equal(codeLines(old, "//", true), codeLines(latest, "//", true))
	case strings.Contains(hashLanguages, extension):
		return slices.Equal(codeLines(old, "#", false), codeLines(latest, "#", false))
	}
	return false
}

func goTokens(source string) []string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, scanner.ScanComments)
	var tokens []string
	for {
		switch _, kind, text := s.Scan(); {
		case kind == token.EOF:
			return tokens
		case kind == token.SEMICOLON:
			tokens = append(tokens, ";")
		case kind != token.COMMENT || isDirective(text):
			tokens = append(tokens, kind.String()+text)
		}
	}
}

// codeLines drops blank lines and lines that are a comment and nothing else. It does not try to find a comment
// after code, where only a real parser could tell it from a string.
func codeLines(source, comment string, cStyle bool) []string {
	var lines []string
	inBlock := false
	for text := range strings.Lines(source) {
		trimmed := strings.TrimSpace(text)
		inBlock = inBlock || cStyle && strings.HasPrefix(trimmed, "/*")
		isComment := inBlock || strings.HasPrefix(trimmed, comment) && !strings.HasSuffix(trimmed, `\`)
		if _, after, closes := strings.Cut(trimmed, "*/"); inBlock && closes {
			inBlock = false
			isComment = after == ""
		}
		switch {
		case trimmed == "" || isComment && !isDirective(trimmed):
		case cStyle:
			lines = append(lines, trimmed)
		default:
			lines = append(lines, strings.TrimRightFunc(text, unicode.IsSpace))
		}
	}
	return lines
}

var directivePrefixes = []string{
	"!", "go:", "+build", "export", "nolint", "nosec", "noqa", "type:", "pragma", "eslint", "@ts-", "@jsx", "-*-", "coding:", "output:",
	"frozen_string", "shellcheck",
}

// isDirective reports whether a comment is an instruction to a tool, such as a compiler or a linter.
func isDirective(comment string) bool {
	body := strings.ToLower(strings.TrimLeft(comment, "/*# \t"))
	return slices.ContainsFunc(directivePrefixes, func(prefix string) bool { return strings.HasPrefix(body, prefix) })
}
