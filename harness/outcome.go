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

// result returns the Result of a call that has ended. stopReason is why conduct stopped the process, or nil if the
// process exited by itself.
func (o *output) result(exit sandbox.Exit, stopReason error) Result {
	r := o.events.reported
	r.Tampered = exit.Tampered
	if o.Local() && !o.ReportsCost {
		r.CostUSD = nil // the CLI applied its vendor's prices to a local model
	}
	found, answerErr := o.answer()
	classified, isClassified := errors.AsType[*classifiedError](stopReason)
	finished := o.events.done || errors.Is(stopReason, errLingered) || (stopReason == nil && exit.Code == 0)
	switch {
	case finished && o.events.failure == "" && o.promptWasTruncated():
		return o.errorResult(r, &classifiedError{TooLarge, fmt.Sprintf("the server read only %d tokens of the prompt; raise its context: %s",
			*r.TokensIn, o.ServerHint)})
	case answerErr == nil && o.isFinal(finished, stopReason):
		r.Status = OK
		r.Answer = found
		r.ResetsAt, r.Worked = time.Time{}, false
		return r
	case o.events.failure != "":
		return o.errorResult(r, &classifiedError{o.classifyReported(oneLine(o.events.failure)), o.events.failure})
	case isClassified:
		return o.errorResult(r, classified)
	case finished:
		return o.noAnswerResult(r, answerErr)
	case errors.Is(stopReason, errTimeout) && o.events.retries > 0 && o.classifyReported(o.events.lastRetry) == Quota:
		r.Worked = true // The retry may have got through, since a model can think without any output.
		return o.errorResult(r, &classifiedError{Quota, o.events.lastRetry + " (nothing followed this before the time limit)"})
	case errors.Is(stopReason, errTimeout):
		r.Status, r.Message = Timeout, fmt.Sprintf("no answer within %v; --timeout raises the limit", o.call.Timeout)
		if o.events.retries > 0 {
			r.Message += "; it was retrying: " + o.events.lastRetry
		}
		return r
	case errors.Is(stopReason, sandbox.ErrStart):
		return o.errorResult(r, &classifiedError{Start, stopReason.Error()})
	case stopReason != nil:
		return o.errorResult(r, &classifiedError{Other, stopReason.Error()})
	default:
		return o.crashResult(r, exit.Code)
	}
}

// promptWasTruncated reports whether a local server silently dropped most of the prompt, which an agent CLI cannot
// forbid. Each word is at least one token, so fewer than half as many tokens as words is certain proof.
func (o *output) promptWasTruncated() bool {
	tokensRead := o.events.reported.TokensIn
	if o.Server == "" || o.NoTools || tokensRead == nil || *tokensRead == 0 || (o.MaxPrompt > 0 && len(o.call.Prompt) > o.MaxPrompt) {
		return false
	}
	var words int64
	for range strings.FieldsSeq(o.call.Prompt) {
		words++
	}
	return *tokensRead < words/2
}

// isFinal reports whether a valid answer is the agent's final one. An answer in the outbox always is. A dialect's text
// is a draft until the stream or the process finishes. An answer on plain stdout is final unless the process failed,
// and reaching the time limit does not count as a failure.
func (o *output) isFinal(finished bool, stopReason error) bool {
	_, failed := errors.AsType[*classifiedError](stopReason)
	switch {
	case o.Answer == "file":
		return true
	case o.Dialect != "":
		return finished && o.events.failure == ""
	default:
		return !failed && (finished || stopReason != nil)
	}
}

// noAnswerResult returns the Result of a call that reported success but gave no valid answer.
func (o *output) noAnswerResult(r Result, answerErr error) Result {
	r.Status, r.Message = InvalidOutput, o.messageLine(answerErr.Error())
	switch {
	case errors.Is(answerErr, answer.ErrTooLarge):
		return o.errorResult(r, &classifiedError{TooLarge, answerErr.Error() + "; --max-answer raises the size limit"})
	case !errors.Is(answerErr, answer.ErrNone):
		return r
	case o.events.skipped && !o.events.done:
		return o.errorResult(r, &classifiedError{TooLarge, "an event was too large to read; --max-answer raises the limit"})
	case o.Answer == "file":
		r.Message = "no answer was written to $CONDUCT_OUT"
	case o.stdout.size == 0:
		r.Message = o.Name + " printed nothing"
	}
	if lastOutput := lastLines(errorText(o.stderr.tail.String(), o.call.Prompt), 2); lastOutput != "" {
		r.Message = o.messageLine(r.Message + "; stderr: " + lastOutput)
	}
	return r
}

// crashResult returns the Result of a process that exited with an error and no final event.
func (o *output) crashResult(r Result, code int) Result {
	stderr := errorText(o.stderr.tail.String(), o.call.Prompt)
	stdout := errorText(o.stdout.tail.String(), o.call.Prompt)
	// stdout is checked last, because it may end with the model's text, which can mention any error.
	texts := []string{stderr, lastLines(stdout, 3)}
	if o.events.retries > 0 {
		texts = []string{o.events.lastRetry, stderr, lastLines(stdout, 3)}
	}
	for _, text := range texts {
		if failure, line := o.classify(text); failure != Other {
			// The reset may be stated on a later line.
			r.ResetsAt = cmp.Or(r.ResetsAt, statedReset(text[strings.Index(text, line):], time.Now()))
			return o.errorResult(r, &classifiedError{failure, line})
		}
	}
	const cannotExecute, notFound = 126, 127
	failure := Other
	if (code == cannotExecute || code == notFound) && o.stdout.size == 0 {
		failure = Start
	}
	lastOutput := lastLines(cmp.Or(stderr, stdout), 3)
	message := strings.TrimSuffix(fmt.Sprintf("%s exited with code %d: %s", o.Name, code, lastOutput), ": ")
	return o.errorResult(r, &classifiedError{failure, message})
}
