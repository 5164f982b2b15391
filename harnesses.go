// Package conduct holds the built-in harness definitions. The program is in cmd/conduct.
package conduct

import _ "embed"

// Harnesses is the text of harnesses.toml.
//
//go:embed harnesses.toml
var Harnesses string
