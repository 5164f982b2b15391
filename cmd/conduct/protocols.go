package main

import (
	"slices"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/mcpserver"
	"conduct/conductor"
	"conduct/conductor/protocols/ask"
	"conduct/internal/lists"
)

// protocols has one line for each protocol, in the order of the help. The commands, resume's seat flags, the keys of
// [seats], the MCP tools, the list of demos and completion are all made from it.
var protocols = []protocolEntry{
	debateEntry,
	debugEntry,
	fixEntry,
	verifyEntry,
	reviewEntry,
}

// protocolEntry is everything that the command line needs to know about a protocol. It is declared in the file of the
// protocol's command.
type protocolEntry struct {
	protocol conductor.Protocol
	// newCommand returns a pointer to a new kong command, which embeds [runFlags].
	newCommand func() any
	// help is the command's line in "conduct --help", and examples are shown at the end of its own help.
	help, examples string
	// choices holds the lists that the command's flags name in a "choices" tag. It is optional.
	choices choiceLists
	// tool lets an agent start the protocol through "conduct mcp". It is optional.
	tool *mcpserver.Tool
}

func (e protocolEntry) name() string { return e.protocol.Name }

// engineProtocols returns the protocols that a run folder may name.
func engineProtocols() []conductor.Protocol {
	return lists.Map(protocols, func(e protocolEntry) conductor.Protocol { return e.protocol })
}

// resumableProtocols adds ask, because a question is stored as a run too.
func resumableProtocols() []conductor.Protocol { return append(engineProtocols(), ask.Protocol) }

// protocolCommands returns the options that give the parser a command for each protocol.
func protocolCommands() []kong.Option {
	options := lists.Map(protocols, func(e protocolEntry) kong.Option {
		return kong.DynamicCommand(e.name(), e.help, "", e.newCommand())
	})
	// kong adds dynamic commands last, but the help should start with them.
	moveToFront := kong.PostBuild(func(parser *kong.Kong) error {
		all := parser.Model.Children
		first := len(all) - len(protocols)
		parser.Model.Children = slices.Concat(all[first:], all[:first])
		return nil
	})
	return append(options, moveToFront)
}
