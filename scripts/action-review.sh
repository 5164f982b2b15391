#!/usr/bin/env bash
# The GitHub Action's second step: runs the review, sets the outputs, and ends with conduct's exit code.
set -euo pipefail

if [[ -z $INPUT_BASE ]]; then
  echo "::error::Outside a pull request, the action needs its input \"base\"."
  exit 2
fi

# GitHub merges a pull request into the newest commit of its base branch, and the event may name an older one. The
# commits between the two are other people's.
base=$INPUT_BASE
if [[ $base == "${PULL_BASE:-}" ]] && merged=$(git rev-parse --verify --quiet 'HEAD^2') && [[ $merged == "${PULL_HEAD:-}" ]]; then
  base='HEAD^1'
fi

work=$(mktemp -d "$RUNNER_TEMP/conduct-XXXXXX")
args=(--base="$base" --commit=HEAD --reviewers="$INPUT_REVIEWERS" --max-calls="$INPUT_MAX_CALLS"
  --confine=bubblewrap --yes --json --out="$work/run" --sarif="$work/review.sarif")
while IFS= read -r arg; do
  if [[ -n $arg ]]; then args+=("$arg"); fi
done <<<"$INPUT_ARGS"

# The log quotes the change and the models, and neither may issue a workflow command.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
code=0
{ conduct review "${args[@]}" >"$work/result.json"; } 2>&1 || code=$?
echo "::$token::"

echo "dir=$work/run" >>"$GITHUB_OUTPUT"
if [[ -f $work/run/verdict.md ]]; then
  {
    echo "outcome=$(jq -r .outcome "$work/result.json")"
    echo "verdict=$work/run/verdict.md"
    echo "sarif=$work/review.sarif"
  } >>"$GITHUB_OUTPUT"
  cat "$work/run/verdict.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
