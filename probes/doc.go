// Package probes finds out what works on this machine before a run depends on it.
//
// [Harnesses] reports whether each agent CLI is installed and logged in, and how its calls would be paid for. It costs
// nothing. [Live] makes one small call, and [NoteCall] records what real calls showed about a login. [CheckModel] asks
// a local server which models it can run. [Confinement] tests what a sandbox level really prevents.
//
// A report never contains a credential.
package probes
