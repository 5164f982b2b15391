// Package harness makes one call of an agent CLI and reads its output.
//
// A harness is data. [Load] reads the built-in harnesses.toml and the user's overrides into a [Catalog] of
// [Definition] values, and [Definition.Run] makes one attempt at a [Call]:
//
//	catalog, err := harness.Load()
//	...
//	definition, err := catalog.Get("claude")
//	...
//	result, err := definition.Run(ctx, harness.Call{Prompt: prompt, Schema: schema, Policy: policy, Dir: dir})
//
// A failure of the agent is reported in the [Result], never as an error. The caller handles retries, the journal and
// the text of the prompt. Output is streamed to disk, so memory does not grow with what an agent prints.
//
// This package has no code for a particular vendor: package dialect decodes the event streams. The keys of a
// definition are described in docs/harnesses.md.
package harness
