// Package sandbox makes the copy of a project, and confines a process to it.
//
// [List] says what a copy would hold, and [Listing.CopyTo] makes it. A step that writes, or runs the
// project's commands, takes a [Throwaway] of that copy.
//
// A [Policy] is data: what may be read, written and reached. [Run] is the one function that starts and
// ends processes. It hands the policy to the back end of its [Level], and returns once every process that
// the call started is gone. [Choose] finds the strongest level that works on this machine:
//
//	level, err := sandbox.Choose(ctx, "auto")
//	...
//	policy := sandbox.Policy{Level: level, Dir: copy.Dir, Project: project, Scratch: scratch}
//	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: argv, Env: sandbox.BaseEnv()})
//
// [StandBy] builds a sandbox ahead of its process, so that Run need not wait for one.
//
// Run starts the current executable again as the call's keeper. A program that calls Run must handle
// [SuperviseArg], as conduct/cmd/conduct/reexec does.
//
// What each level stops, and what it does not, is in docs/confinement.md.
package sandbox
