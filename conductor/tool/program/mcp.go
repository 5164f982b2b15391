package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type runArguments struct {
	Line string `json:"line" jsonschema:"a line for /bin/sh, which starts at the project's root"`
}

func (a runArguments) words() []string { return []string{a.Line} }

type logArguments struct {
	Path string `json:"path,omitempty" jsonschema:"a file or folder; by default the whole project"`
}

func (a logArguments) words() []string { return []string{a.Path} }

type blameArguments struct {
	Path string `json:"path" jsonschema:"a file, from the project's root"`
	From int    `json:"from,omitempty" jsonschema:"the first line, from 1"`
	To   int    `json:"to,omitempty" jsonschema:"the last line"`
}

func (a blameArguments) words() []string {
	if a.From == 0 && a.To == 0 {
		return []string{a.Path}
	}
	return []string{a.Path, fmt.Sprintf("%d,%d", max(a.From, 1), a.To)}
}

type showArguments struct {
	Rev  string `json:"rev" jsonschema:"a commit, as log or blame prints it"`
	Path string `json:"path,omitempty" jsonschema:"one file, from the project's root"`
}

func (a showArguments) words() []string { return []string{a.Rev, a.Path} }

// mcpServer offers the tools that are on.
type mcpServer struct {
	*mcp.Server
	pipes string
	names []string
}

func serveMCP(pipes string, names []string, in io.Reader, out io.Writer) error {
	s := mcpServer{mcp.NewServer(&mcp.Implementation{Name: "conduct", Version: "1"}, nil), pipes, names}
	addTool[runArguments](s, Run, "Run a shell line in your own throwaway copy of the project, with its dependencies and no network. "+
		"Files last from one command to the next. Gives the output, the exit code and an id to cite.")
	addTool[logArguments](s, Log, "List the latest commits of the project, or of one file or folder.")
	addTool[blameArguments](s, Blame, "Say which commit last changed each line of a file.")
	addTool[showArguments](s, Show, "Show a commit, or one file of it.")
	err := s.Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopWriteCloser{out}})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func addTool[A interface{ words() []string }](s mcpServer, name, description string) {
	if !slices.Contains(s.names, name) {
		return
	}
	hints := &mcp.ToolAnnotations{ReadOnlyHint: name != Run, DestructiveHint: new(false), OpenWorldHint: new(false)}
	tool := &mcp.Tool{Name: name, Description: description, Annotations: hints}
	mcp.AddTool(s.Server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, args A) (*mcp.CallToolResult, any, error) {
		reply, err := Ask(ctx, s.pipes, append([]string{name}, args.words()...))
		if err != nil {
			return nil, nil, err
		}
		// A command that fails is a result. Only a request that was not carried out is an error.
		content := []mcp.Content{&mcp.TextContent{Text: reply.Text + reply.Notes}}
		return &mcp.CallToolResult{Content: content, IsError: reply.Text == ""}, nil, nil
	})
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
