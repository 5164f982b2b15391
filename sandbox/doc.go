// Package sandbox runs a process with limits on what it may read, write and reach.
//
// A [Policy] states the limits, and a [Level] names the mechanism that enforces them. [Choose] finds the strongest
// level that works on this machine. [Run] starts a process under a policy, and returns when that process and all of
// its descendants have ended:
//
//	level, err := sandbox.Choose(ctx, "auto")
//	...
//	policy := sandbox.Policy{Level: level, Dir: copyDir, Project: project, Scratch: scratch}
//	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: argv, Env: sandbox.BaseEnv()})
//
// Run first resolves the policy to an access rule for each real path. The level's back end translates these rules into
// bubblewrap mounts, a Landlock ruleset or a Seatbelt profile. Run then starts the current executable again as the
// supervisor, which starts the process and later ends whatever the process leaves running.
//
// [Try] and [SweepIfKilled] also start the current executable. So every program that uses this package, including a
// test binary, must first call Dispatch of conduct/cmd/conduct/reexec.
//
// docs/confinement.md says what each level prevents, and what it does not.
package sandbox
