package conductor

import (
	"encoding/json"
	"fmt"
	"sync"
)

// Once runs a step that is no call, such as a command, and journals its result under key. At resume the
// result comes from the journal, so T must survive JSON. A step that returns an error is not journalled.
func Once[T any](run *Run, key string, step func() (T, error)) (T, error) {
	var result T
	if run.step(key) == nil {
		fresh, err := step()
		if err != nil {
			return result, err
		}
		if err := run.commit(EventStep, key, fresh); err != nil {
			return result, err
		}
	}
	// Also the first time the result goes through JSON, so that a resumed run sees exactly the same.
	if err := json.Unmarshal(run.step(key), &result); err != nil {
		return result, fmt.Errorf("step %s in the journal: %w", key, err)
	}
	return result, nil
}

// Picked gives the seat that the user chose at the pause with this [Pause.PickKey], or "".
func (r *Run) Picked(key string) string {
	var seat string
	_ = json.Unmarshal(r.step(key), &seat)
	return seat
}

func (r *Run) step(key string) json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.steps[key]
}

// Together runs parts of a protocol at once, and waits for all: one that fails never stops another that is
// being paid for. A real failure outranks a pause, and pauses merge, so that one retry serves them all.
func Together(parts ...func() error) error {
	errs := make([]error, len(parts))
	var group sync.WaitGroup
	for i, part := range parts {
		group.Go(func() { errs[i] = part() })
	}
	group.Wait()
	var first *Pause
	for _, err := range errs {
		switch pause := pauseIn(err); {
		case err == nil:
		case pause == nil:
			return err
		case first == nil:
			first = pause
		case pause.Reason != first.Reason:
			first.Reason += "; " + pause.Reason
			first.Failed = append(first.Failed, pause.Failed...)
		}
	}
	if first == nil {
		return nil
	}
	return first
}
