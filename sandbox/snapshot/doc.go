// Package snapshot makes the copies of a project that agents and the project's own commands work in.
//
// [List] decides which files a copy contains. It withholds what no seat may see, such as secrets, restricted bugs and
// run folders. It also leaves out what cannot be copied safely, such as links that leave the project and the settings
// of agent CLIs. [Listing.CopyTo] then writes the read-only [Copy] that the seats of a run share:
//
//	listing, err := snapshot.List(ctx, snapshot.CopyOptions{Project: project})
//	...
//	shared, err := listing.CopyTo(ctx, dir)
//
// Project text that reaches a prompt in another way, such as a diff or a commit message, must pass the same rules
// through [Listing.Screen], [Listing.ScreenEdits], [ScreenFile] or [Listing.Commits].
//
// A step that edits files or runs the project's commands gets a writable [Throwaway] of the copy, and
// [Throwaway.Patch] returns what was changed there. [Apply] applies such a patch, and is the only function here that
// can change the user's project.
package snapshot
