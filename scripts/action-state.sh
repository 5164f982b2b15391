#!/usr/bin/env bash
# With the input "incremental", names the folder and the cache key under which a pull request's reviews are kept.
set -euo pipefail

# Any other event shares its cache with the base branch, and so with every pull request.
if [[ $GITHUB_EVENT_NAME != pull_request ]]; then
  echo "::error::The input \"incremental\" works only on the event pull_request."
  exit 2
fi

# Only what the cache restores may count as an earlier review, and not what an earlier step or job left here.
state=$RUNNER_TEMP/conduct-state
rm -rf "$state"
mkdir -p "$state"

# Each use of the action with other inputs has its own reviews.
use=$(printf '%s\0' "$GITHUB_WORKFLOW" "$GITHUB_JOB" "$INPUT_WORKING_DIRECTORY" "$INPUT_REVIEWERS" "${INPUT_EFFORT:-}" "$INPUT_ARGS" |
  sha256sum | cut -c1-16)
{
  echo "dir=$state"
  echo "prefix=conduct-review-$PULL_NUMBER-$use-"
} >>"$GITHUB_OUTPUT"
