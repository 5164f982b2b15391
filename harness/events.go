package harness

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"conduct/harness/dialect"
	"conduct/internal/plain"
)

// events is what a dialect's stream has said so far.
type events struct {
	// reported holds the model, the figures and the denials.
	reported Result
	done     bool
	failure  string
	// retries counts the retries announced since the agent last got anywhere.
	retries   int
	lastRetry string
	// worked is set once the agent has done anything, which the user has then paid for.
	worked bool
	// replying is set from the start of a reply to its figures.
	replying bool
	// skipped is set when a line was too long to be an event that holds an answer.
	skipped bool
}

const (
	// eventPerAnswer bounds a line that is decoded, as a multiple of the largest answer: an event may
	// hold the answer twice, escaped once more. A longer line is a tool's output, and is only kept on disk.
	eventPerAnswer = 6
	maxDenied      = 50
)

// longLine lets one call at a time hold a long line, so memory does not grow with the number of seats.
var longLine sync.Mutex

func (o *output) readEventLine(line []byte, length int64) {
	brace := bytes.IndexByte(line, '{')
	if brace < 0 || strings.Trim(plain.Line(string(line[:brace])), "\uFEFF") != "" {
		o.stdout.tail.add(append(line, '\n'))
		return
	}
	if length > int64(len(line)) {
		if length > eventPerAnswer*o.call.MaxAnswer+heldLine {
			o.events.skipped = true
			return
		}
		longLine.Lock()
		defer longLine.Unlock()
		line = make([]byte, length)
		if err := o.stdout.readBack(line); err != nil {
			o.events.skipped = true
			return
		}
	}
	o.apply(dialect.Get(o.Dialect).Decode(line[brace : max(bytes.LastIndexByte(line, '}'), brace)+1]))
}

func (o *output) apply(e dialect.Event) {
	if e.Begins && o.events.replying {
		e.Retry = "stream disconnected"
	}
	o.events.record(e)
	if o.Answer == "stdout" {
		if e.Fresh {
			o.reader.Reset()
		}
		_, _ = io.WriteString(o.reader, e.Text)
	}
	if e.Activity != "" {
		o.tell(strings.ReplaceAll(e.Activity, o.call.Policy.WorkDir()+"/", ""))
	}
	switch {
	case e.Retry != "":
		o.retried(e.Retry)
	case e.Failure != "" && o.isStopped():
		// A CLI that is told to end may report just that, which would hide why it was told to.
	case e.Done:
		o.events.done, o.events.failure = true, e.Failure
		o.endAfterLinger()
	case e.Text != "" || e.Activity != "":
		o.events.retries, o.events.worked = 0, true
	}
}

func (o *output) isStopped() bool {
	select {
	case <-o.stopped:
		return true
	default:
		return false
	}
}

func (o *output) tell(activity string) {
	if o.call.Activity != nil {
		o.call.Activity(plain.Brief(activity[:min(len(activity), 1<<10)], 120))
	}
}

// retried ends a call whose cause of failure is known. A CLI left alone retries for minutes, or for ever.
func (o *output) retried(message string) {
	o.events.retries++
	o.events.lastRetry = oneLine(message)
	o.tell("retrying: " + o.hideKeys(o.events.lastRetry))
	failure, _ := o.classify(o.events.lastRetry)
	allowed := o.MaxRetries
	if o.events.worked {
		allowed *= 2 // a short outage should not cost a call that is half done
	}
	switch {
	// The first retry after a 401 is how a CLI renews its login, and to end that could spend the refresh token.
	case failure == Auth && o.events.retries > 1, failure == TooLarge:
		o.end(&verdict{failure, message})
	case o.events.retries > allowed:
		if failure == Other {
			failure = Transport
		}
		o.end(&verdict{failure, fmt.Sprintf("%s (after %d retries)", o.events.lastRetry, allowed)})
	}
}

func (s *events) record(e dialect.Event) {
	s.replying = e.Begins || s.replying && e.TokensIn == nil && e.Retry == ""
	r := &s.reported
	if e.Model != "" {
		r.Model = oneLine(e.Model)
	}
	if !e.ResetsAt.IsZero() && e.ResetsAt.Year() <= 9999 && e.ResetsAt.Year() > 0 {
		r.ResetsAt = e.ResetsAt
	}
	r.TokensIn, r.TokensOut, r.CostUSD = sum(r.TokensIn, e.TokensIn), sum(r.TokensOut, e.TokensOut), sum(r.CostUSD, e.CostUSD)
	for _, tool := range e.Denied {
		if tool = oneLine(tool); len(r.Denied) < maxDenied && !slices.Contains(r.Denied, tool) {
			r.Denied = append(r.Denied, tool)
		}
	}
}

// sum ignores a figure that cannot be true: a negative cost would lift --max-cost.
func sum[N int64 | float64](total, more *N) *N {
	switch {
	case more == nil || *more < 0 || *more > 1e12:
		return total
	case total == nil:
		return more
	default:
		return new(*total + *more)
	}
}
