package sandbox

import "slices"

// Standby is a sandbox that was built ahead of its process, and in which nothing runs yet. [Run] still works out
// what the policy asks for at that moment, and uses the standby only if it is just that, on the same files.
// A nil one is none.
type Standby struct {
	launch *launch
	wiring wiring
	// keeper is nil once it has been taken.
	keeper *keeper
}

// StandBy builds the sandbox for a process like this one, whose streams it never touches. It returns nil where that
// fails, and at the levels that have little to build. The caller dismisses it, used or not.
func StandBy(policy Policy, process Process) *Standby {
	o, err := newOrder(policy, process)
	if err != nil || policy.Level != Bubblewrap {
		return nil
	}
	s := &Standby{launch: &launch{order: o, mayGraft: true}, wiring: process.wiring()}
	if err = s.launch.prepare(policy); err == nil {
		s.keeper, err = s.launch.startKeeper(s.wiring)
	}
	if err != nil {
		s.Dismiss()
		return nil
	}
	return s
}

// take hands over the keeper, if it is one that l could have started.
func (s *Standby) take(l *launch, w wiring) (k *keeper) {
	if s != nil && s.wiring == w && slices.Equal(s.launch.argv, l.argv) && s.launch.ground == l.ground && s.launch.order.Ruleset == l.order.Ruleset {
		k, s.keeper = s.keeper, nil
	}
	return k
}

// Dismiss ends a standby that no [Run] is using.
func (s *Standby) Dismiss() {
	if s == nil {
		return
	}
	if s.keeper != nil {
		s.keeper.end()
		s.keeper.await()
	}
	s.launch.cleanUp()
}
