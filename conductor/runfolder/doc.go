// Package runfolder is the stored form of a run: run.json, the journal's events, result.json and the files that people read.
//
// [Load] reads a folder into a [Record]: the [Manifest], with the journal's events applied in order. Every report, list and
// live view is made from a Record. The one process that may change a folder holds a [Writer], which it gets from [Create]
// or [Open]. [Find] and [Index] locate a user's runs.
//
// The JSON names in this package are a released format. Keys may be added, but none may be renamed or given a new meaning.
// This package starts no process and makes no decision about a run.
package runfolder
