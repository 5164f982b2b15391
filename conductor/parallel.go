package conductor

import (
	"errors"
	"sync"

	"conduct/conductor/runfolder"
)

// Parallel runs parts of a protocol at the same time and waits for all of them, so a part that fails never stops one
// that is being paid for. It returns the first error that is not a pause. Otherwise it merges the pauses, so that one
// retry covers all of them.
func Parallel(parts ...func() error) error {
	errs := make([]error, len(parts))
	var group sync.WaitGroup
	for i, part := range parts {
		group.Go(func() { errs[i] = part() })
	}
	group.Wait()
	var merged *runfolder.Pause
	for _, err := range errs {
		switch pause, isPause := errors.AsType[*runfolder.Pause](err); {
		case err == nil:
		case !isPause:
			return err
		case merged == nil:
			merged = pause
		case pause.Reason != merged.Reason:
			merged.Reason += "; " + pause.Reason
			merged.Failed = append(merged.Failed, pause.Failed...)
		}
	}
	if merged == nil {
		return nil
	}
	return merged
}
