package harness

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"conduct/harness/answer"
	"conduct/sandbox"
)

// result judges a call that is over. ending is why the process was ended, or nil if it ended by itself.
func (o *output) result(exit sandbox.Exit, ending error) Result {
	r := o.events.reported
	r.Tampered = exit.Tampered
	if o.Local() && !o.ReportsCost {
		r.CostUSD = nil // a vendor's price list, applied to a model that is not the vendor's
	}
	found, invalid := o.reader.Answer()
	known, isKnown := errors.AsType[*verdict](ending)
	finished := o.events.done || errors.Is(ending, errLingered) || (ending == nil && exit.Code == 0)
	switch {
	case finished && o.events.failure == "" && o.promptWasCut():
		return o.failed(r, &verdict{TooLarge, fmt.Sprintf("the server read only %d tokens of the prompt; raise its context: %s",
			*r.TokensIn, o.ServerHint)})
	case invalid == nil && o.isFinal(finished, ending):
		r.Status, r.Answer, r.ResetsAt = OK, found, time.Time{}
		return r
	case o.events.failure != "":
		failure, _ := o.classify(oneLine(o.events.failure))
		return o.failed(r, &verdict{failure, o.events.failure})
	case isKnown:
		return o.failed(r, known)
	case finished:
		return o.unanswered(r, invalid)
	case errors.Is(ending, errTimeout):
		r.Status, r.Message = Timeout, fmt.Sprintf("no answer within %v; --timeout raises the limit", o.call.Timeout)
		if o.events.retries > 0 {
			r.Message += "; it was retrying: " + o.events.lastRetry
		}
		return r
	case errors.Is(ending, sandbox.ErrStart):
		return o.failed(r, &verdict{Start, ending.Error()})
	case ending != nil:
		return o.failed(r, &verdict{Other, ending.Error()})
	default:
		return o.failed(r, o.crash(exit.Code))
	}
}

// promptWasCut catches a local server that dropped most of a prompt in silence, which an agent CLI has no
// way to forbid. A word is at least a token, so half as many tokens as words leaves no doubt.
func (o *output) promptWasCut() bool {
	read := o.events.reported.TokensIn
	if o.Server == "" || o.NoTools || read == nil || *read == 0 || (o.MaxPrompt > 0 && len(o.call.Prompt) > o.MaxPrompt) {
		return false
	}
	var words int64
	for range strings.FieldsSeq(o.call.Prompt) {
		words++
	}
	return *read < words/2
}

// isFinal reports whether a valid answer is the agent's last word. An outbox file always is. A dialect's
// text is a draft until the stream or the process says it is over. Plain stdout has only the exit code to
// speak against it, and a process that conduct ended for time has none.
func (o *output) isFinal(finished bool, ending error) bool {
	_, failed := errors.AsType[*verdict](ending)
	switch {
	case o.Answer == "file":
		return true
	case o.Dialect != "":
		return finished && o.events.failure == ""
	default:
		return !failed && (finished || ending != nil)
	}
}

// unanswered explains a call that claimed success and gave no valid answer.
func (o *output) unanswered(r Result, invalid error) Result {
	r.Status, r.Message = InvalidOutput, oneLine(invalid.Error())
	switch {
	case errors.Is(invalid, answer.ErrTooLarge):
		return o.failed(r, &verdict{TooLarge, invalid.Error() + "; --max-answer raises the limit of size"})
	case !errors.Is(invalid, answer.ErrNone):
		return r
	case o.events.skipped && !o.events.done:
		return o.failed(r, &verdict{TooLarge, "an event was too large to read; --max-answer raises the limit"})
	case o.Answer == "file":
		r.Message = "no answer was written to $CONDUCT_OUT"
	case o.stdout.size == 0:
		r.Message = o.Name + " printed nothing"
	}
	if said := lastLines(complaint(o.stderr.tail.String(), o.call.Prompt), 2); said != "" {
		r.Message = oneLine(r.Message + "; stderr: " + said)
	}
	return r
}

// crash explains a process that exited with an error and no final event.
func (o *output) crash(code int) *verdict {
	stderr, stdout := complaint(o.stderr.tail.String(), o.call.Prompt), complaint(o.stdout.tail.String(), o.call.Prompt)
	// The last words of stdout may be a model's, which speak of any error. They count least.
	texts := []string{stderr, lastLines(stdout, 3)}
	if o.events.retries > 0 {
		texts = []string{o.events.lastRetry, stderr, lastLines(stdout, 3)}
	}
	for _, text := range texts {
		if failure, line := o.classify(text); failure != Other {
			return &verdict{failure, line}
		}
	}
	const cannotExecute, notFound = 126, 127
	failure := Other
	if (code == cannotExecute || code == notFound) && o.stdout.size == 0 {
		failure = Start
	}
	said := lastLines(cmp.Or(stderr, stdout), 3)
	return &verdict{failure, strings.TrimSuffix(fmt.Sprintf("%s exited with code %d: %s", o.Name, code, said), ": ")}
}
