// Package harness knows how to make one call of an agent CLI, and how to read what came back.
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
// Whatever the agent does is a [Result], never an error. Retries, the journal and the prompt's words belong
// to the caller. Output is streamed to disk, so memory does not grow with what an agent prints.
//
// Nothing here knows a vendor: event streams are decoded by package dialect. The keys of a definition are
// described in docs/harnesses.md.
package harness
