package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"conduct/cmd/conduct/mcpserver"
	"conduct/cmd/conduct/view"
	"conduct/internal/fault"
)

type mcpCommand struct {
	MaxCalls uint          `placeholder:"N" help:"The calls that agents may make, over all runs and restarts. Without it, none."`
	MaxCost  float64       `placeholder:"USD" help:"The same for the cost that the CLIs report."`
	Per      time.Duration `placeholder:"24h" help:"Count only the runs started within this time. By default all count."`
	vendorsFlag
	projectFlag
	configFlag
	LocalOnly bool `help:"Use only local models in every run."`
	confineFlag
	toolFlags
	UseKeys bool `help:"Pass API keys to CLIs that also have a stored login."`
}

func (*mcpCommand) Help() string {
	return "An agent starts this command, and talks to it on stdin and stdout. The cap is your consent."
}

func (c *mcpCommand) Run(ctx context.Context, a *app) error {
	if !(c.MaxCost >= 0) || math.IsInf(c.MaxCost, 0) || c.Per < 0 || c.MaxCalls > math.MaxInt32 {
		return fault.Usage("--max-calls, --max-cost and --per take amounts above 0").Hint("such as --max-calls 60 --max-cost 5 --per 24h")
	}
	project, err := c.project(ctx)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding conduct's own path: %w", err)
	}
	if view.IsTerminal(a.stdin) {
		fmt.Fprintln(a.stderr, `Waiting for an MCP client on stdin. "conduct mcp --help" says how to give this server to an agent.`)
	}
	server := mcpserver.Server{
		Program: program, Project: project, Version: version,
		Cap: mcpserver.Cap{Calls: int(c.MaxCalls), Cost: c.MaxCost, Per: c.Per},
		Flags: []string{
			"--config=" + c.configFile(), "--confine=" + c.Confine,
			fmt.Sprint("--local-only=", c.LocalOnly), fmt.Sprint("--use-keys=", c.UseKeys),
		},
	}
	server.Flags = append(server.Flags, c.arguments()...)
	for _, entry := range protocols {
		if entry.tool != nil {
			server.Protocols = append(server.Protocols, mcpserver.Protocol{Protocol: entry.protocol, Tool: entry.tool})
		}
	}
	for _, vendor := range c.Vendors {
		server.Flags = append(server.Flags, "--vendors="+vendor)
	}
	_, err = untilInterrupted(ctx, func() (any, error) { return nil, server.Serve(ctx, a.stdin, a.stdout) })
	return err
}
