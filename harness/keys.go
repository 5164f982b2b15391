package harness

import (
	"strings"

	"conduct/internal/lists"
	"conduct/internal/secrets"
)

// keysWhere returns the variables of the call's environment that wanted selects.
func (l *launch) keysWhere(wanted func(name, value string) bool) secrets.Known {
	var variables []string
	for name, value := range l.env {
		if wanted(name, value) {
			variables = append(variables, name+"="+value)
		}
	}
	return secrets.New(variables)
}

// withoutKeys removes the keys that the CLI was given from one of its messages. A CLI may quote a key in an error, and that
// must not reach the journal or the report.
func (l *launch) withoutKeys(message string) string {
	keys := l.keysWhere(func(name, _ string) bool {
		return l.catalog.isKey(name) || matchesAny([]string{"*_KEY", "*_TOKEN", "*_SECRET"}, name)
	})
	return keys.Remove(message[:min(len(message), 2*maxMessageBytes)])
}

// messageLine is [oneLine] for a message of the CLI. The keys go first, because the cut could split one.
func (l *launch) messageLine(message string) string { return oneLine(l.withoutKeys(message)) }

// longKeys returns the keys to remove from an answer. A short one is left out, because it may be a placeholder for a local
// server, such as "not-needed", whose words an answer is free to use.
func (l *launch) longKeys() secrets.Known { return l.keysWhere(l.catalog.isLongKey) }

func (c *Catalog) isLongKey(name, value string) bool {
	const minLength = 20
	return c.isKey(name) && len(value) >= minLength
}

// LongKeysIn returns the NAME=value entries that hold a key of any harness, and not a short placeholder.
func (c *Catalog) LongKeysIn(variables []string) []string {
	return lists.Filter(variables, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return c.isLongKey(name, value)
	})
}
