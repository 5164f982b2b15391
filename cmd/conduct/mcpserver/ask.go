package mcpserver

import (
	"context"

	"conduct/conductor/protocols/ask"
	"conduct/internal/fault"
)

const askDescription = "Ask one seat a question about a finished run. Takes one call. It never changes the verdict. " +
	"Returns the question's own id at once: follow that with progress, and read the answer with result."

type askArgs struct {
	runArgs
	Question string `json:"question"`
	Seat     string `json:"seat,omitempty" jsonschema:"a seat of the run, such as solver-2, or a harness; leave out for the last to speak"`
	SpendArgs
}

func (s *Server) ask(ctx context.Context, args askArgs) (startResult, error) {
	if args.Run == "" || args.Question == "" {
		return startResult{}, fault.Usage("run and question cannot be empty")
	}
	return s.start(ctx, ask.Protocol, Request{
		ProblemArgs: ProblemArgs{Problem: args.Question, FromRun: args.Run},
		SpendArgs:   args.SpendArgs,
		Flags:       TextFlag("seat", args.Seat),
	})
}

// readableRun returns the id of a run whose text the caller may use, or "" for no name. The caller can read whatever it
// starts, so it may start nothing from a run that it could not read.
func (s *Server) readableRun(name string) (id string, localOnly bool, err error) {
	if name == "" {
		return "", false, nil
	}
	record, state, err := s.load(name)
	switch {
	case err != nil:
		return "", false, err
	case state.Restricted:
		return "", false, errPrivateRun
	case record.Foreign():
		return "", false, fault.Usage("%q is not one of the user's own runs", name).Hint("the runs tool lists them")
	}
	return record.ID, record.LocalOnly, nil
}

var errPrivateRun = fault.Refused("that run is kept from all vendors, so an agent cannot go on from it").
	Hint("the user can, from their own shell")
