// Package probes finds out what works on this machine before a run depends on it.
//
// [Harnesses] says whether each agent CLI is installed and logged in, and who would pay. It spends nothing.
// [Live] makes one tiny call, and [NoteCall] remembers what real calls showed about a login. [CheckModel]
// asks a local server what it can run. [Confinement] measures what a sandbox level really stops.
//
// A report never holds a credential.
package probes
