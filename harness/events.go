package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"conduct/harness/dialect"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// events is the state built from the events that the CLI has printed so far.
type events struct {
	// reported holds the model, the token counts, the cost and the denied tool calls.
	reported Result
	done     bool
	failure  string
	// class and reason are what the CLI has said about a failed request since the agent last made progress.
	class  dialect.Class
	reason string
	// retries counts the retries that the CLI reported since the agent last made progress.
	retries   int
	lastRetry string
	// madeProgress is set once the agent has done any work, which the user pays for.
	madeProgress bool
	// replied is set once the model has sent a text or called a tool.
	replied bool
	// replying is true from the start of a reply until its token counts arrive.
	replying bool
	// usedTool is set once the current reply has called a tool.
	usedTool bool
	// skipped is set when a line was not decoded, because it was too long or could not be read back.
	skipped bool
}

const (
	// maxEventFactor limits the length of a decoded line, as a multiple of the maximum answer size. An event may
	// contain the answer twice, with one more level of escaping. A longer line is a tool's output, and is only saved
	// to disk.
	maxEventFactor = 6
	maxDenied      = 50
)

// longLineMutex lets only one call at a time hold a long line in memory, so memory does not grow with the number of
// seats.
var longLineMutex sync.Mutex

// readEventLine handles one line of a dialect's stdout. line holds at most maxLineInMemory bytes, and length is the
// length of the whole line.
func (o *output) readEventLine(line []byte, length int64) {
	brace := bytes.IndexByte(line, '{')
	if brace < 0 || strings.Trim(plain.Line(string(line[:brace])), "\uFEFF") != "" {
		o.stdout.tail.add(append(line, '\n'))
		return
	}
	if length > int64(len(line)) {
		if length > maxEventFactor*o.call.MaxAnswer+maxLineInMemory {
			o.events.skipped = true
			return
		}
		longLineMutex.Lock()
		defer longLineMutex.Unlock()
		line = make([]byte, length)
		if err := o.stdout.readBack(line); err != nil {
			o.events.skipped = true
			return
		}
	}
	end := max(bytes.LastIndexByte(line, '}'), brace) + 1
	o.apply(dialect.Get(o.Dialect).Decode(line[brace:end]))
}

func (o *output) apply(e dialect.Event) {
	if e.Begins && o.events.replying {
		e.Retry = "stream disconnected"
	}
	// Some gateways report a reply with tool calls as the last one. The CLI still sends the tools' results to the model.
	if o.events.replying && o.events.usedTool && e.Failure == "" {
		e.Done = false
	}
	if o.events.done && (e.Begins || e.UsesTool) && !o.isStopped() {
		o.events.done, o.events.failure = false, ""
		o.cancelLinger()
	}
	if e.Vague {
		e.Failure = cmp.Or(o.events.reason, e.Failure)
	}
	o.events.record(e)
	if o.Answer == "stdout" {
		o.reply.add(e)
	}
	if e.Activity != "" {
		o.reportActivity(strings.ReplaceAll(e.Activity, o.call.Policy.WorkDir()+"/", ""))
	}
	switch {
	case e.Retry != "":
		o.handleRetry(e)
	case e.Failure != "" && o.isStopped():
		// A CLI that conduct stops may report that as a failure, which would hide the reason why it was stopped.
	case e.Done:
		o.events.done, o.events.failure = true, e.Failure
		o.stopAfterLinger()
	case e.Text != "" || e.Activity != "":
		o.events.retries, o.events.class, o.events.reason = 0, "", ""
		o.events.madeProgress = true
		o.postponeLinger()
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

func (o *output) reportActivity(activity string) {
	if o.call.Activity != nil {
		activity = o.withoutKeys(activity)
		o.call.Activity(plain.Truncate(activity[:min(len(activity), 1<<10)], 120))
	}
}

// handleRetry counts a retry, and stops the call if more retries cannot help or there were too many. Otherwise a CLI
// may retry for minutes, or forever.
func (o *output) handleRetry(e dialect.Event) {
	message := e.Retry
	o.events.retries++
	o.events.lastRetry = o.messageLine(message)
	o.reportActivity("retrying: " + o.events.lastRetry)
	failure := o.classifyReported(o.events.lastRetry)
	resetsAt := cmp.Or(e.ResetsAt, statedReset(message, time.Now()))
	allowed := o.MaxRetries
	if o.events.madeProgress {
		allowed *= 2 // a short outage should not end a call that is half done
	}
	switch {
	// A CLI renews its login in the first retry after a 401. Stopping it then could use up the refresh token.
	case failure == Auth && o.events.retries > 1, failure == TooLarge:
		o.stopWith(&classifiedError{failure, message})
	case failure == Quota && time.Until(resetsAt) > o.call.Timeout/2: // The CLI would sleep until then.
		o.stopWith(&classifiedError{failure, message})
	case o.events.retries > allowed:
		if failure == Other {
			failure = Transport
		}
		o.stopWith(&classifiedError{failure, fmt.Sprintf("%s (after %d retries)", o.events.lastRetry, allowed)})
	}
}

// classifyReported returns the class of a failure that the CLI has reported in an event.
func (o *output) classifyReported(message string) Failure {
	stated := Failure(o.events.class)
	if o.events.class == dialect.Throttled {
		stated = Transport
		if o.withKeys {
			stated = Quota
		}
	}
	// A harness's own patterns come first, because they are the exceptions to its types.
	if failure, _ := o.Errors.classify(message); failure != Other {
		return failure
	}
	failure, _ := o.catalog.classify(message)
	return cmp.Or(stated, failure)
}

func (s *events) record(e dialect.Event) {
	if e.Class != "" || e.Reason != "" || e.Retry != "" {
		s.class = e.Class
	}
	s.reason = cmp.Or(e.Reason, s.reason)
	s.reported.Worked = s.reported.Worked || e.UsesTool || e.Text != "" && !e.Done || e.TokensOut != nil && *e.TokensOut > 0
	s.replying = e.Begins || s.replying && e.TokensIn == nil && e.Retry == ""
	s.replied = s.replied || e.Text != "" || e.UsesTool
	s.usedTool = e.UsesTool || s.usedTool && !e.Begins
	r := &s.reported
	if e.Model != "" {
		r.Model = oneLine(e.Model)
	}
	if !e.ResetsAt.IsZero() && e.ResetsAt.Year() <= 9999 && e.ResetsAt.Year() > 0 {
		r.ResetsAt = e.ResetsAt
	}
	r.TokensIn = addUsage(r.TokensIn, e.TokensIn)
	r.TokensOut = addUsage(r.TokensOut, e.TokensOut)
	r.CostUSD = addUsage(r.CostUSD, e.CostUSD)
	for _, tool := range e.Denied {
		if len(r.Denied) < maxDenied {
			r.Denied = lists.AppendNew(r.Denied, oneLine(tool))
		}
	}
}

// addUsage returns total plus more, where nil means not reported. It ignores an impossible value, because a negative
// cost would let a run spend more than --max-cost.
func addUsage[N int64 | float64](total, more *N) *N {
	switch {
	case more == nil || *more < 0 || *more > 1e12:
		return total
	case total == nil:
		return more
	default:
		return new(*total + *more)
	}
}
