#!/usr/bin/env bash
# The GitHub Action's second step: runs the review, sets the outputs, and ends with conduct's exit code.
set -euo pipefail

if [[ -z $INPUT_BASE ]]; then
  echo "::error::Outside a pull request, the action needs its input \"base\"."
  exit 2
fi

for value in "${INPUT_POST:=false}" "${INPUT_INCREMENTAL:=false}"; do
  if [[ $value != true && $value != false ]]; then
    echo "::error::The inputs \"post\" and \"incremental\" take true or false."
    exit 2
  fi
done

work=$(mktemp -d "$RUNNER_TEMP/conduct-XXXXXX")
run=$work/run
if [[ $INPUT_POST == true || $INPUT_INCREMENTAL == true ]]; then
  if [[ -z ${PULL_NUMBER:-} ]]; then
    echo "::error::The inputs \"post\" and \"incremental\" need a pull request."
    exit 2
  fi
  # The commit is the event's, because this job's result is shown on it even if there has been another push since.
  args=(--pr="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/pull/$PULL_NUMBER" --commit="$PULL_HEAD" --post="$INPUT_POST")
  if [[ $INPUT_BASE != "$PULL_BASE" ]]; then args+=(--base="$INPUT_BASE"); fi
  export GH_HOST=${GITHUB_SERVER_URL#https://} GH_TOKEN=${GH_TOKEN:-$JOB_TOKEN}
  export GH_ENTERPRISE_TOKEN=${GH_ENTERPRISE_TOKEN:-$GH_TOKEN}
else
  # GitHub merges a pull request into the newest commit of its base branch, and the event may name an older one. The
  # commits between the two are other people's.
  base=$INPUT_BASE
  if [[ $base == "${PULL_BASE:-}" ]] && merged=$(git rev-parse --verify --quiet 'HEAD^2') && [[ $merged == "${PULL_HEAD:-}" ]]; then
    base='HEAD^1'
  fi
  args=(--base="$base" --commit=HEAD)
fi
if [[ $INPUT_INCREMENTAL == true ]]; then
  export XDG_STATE_HOME=$STATE_DIR
  run=$(mktemp -d "$STATE_DIR/run-XXXXXX")
  args+=(--since=last)
fi

args+=(--reviewers="$INPUT_REVIEWERS" --max-calls="$INPUT_MAX_CALLS"
  --confine=bubblewrap --yes --json --out="$run" --sarif="$work/review.sarif")
if [[ -n ${INPUT_EFFORT:-} ]]; then args+=(--effort="$INPUT_EFFORT"); fi
while IFS= read -r arg; do
  if [[ -n $arg ]]; then args+=("$arg"); fi
done <<<"$INPUT_ARGS"

# The log quotes the change and the models, and neither may issue a workflow command.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
code=0
{ conduct review "${args[@]}" >"$work/result.json"; } 2>&1 || code=$?
echo "::$token::"

echo "dir=$run" >>"$GITHUB_OUTPUT"
if [[ -f $run/verdict.md ]]; then
  {
    echo "outcome=$(jq -r .outcome "$work/result.json")"
    echo "verdict=$run/verdict.md"
    echo "sarif=$work/review.sarif"
  } >>"$GITHUB_OUTPUT"
  cat "$run/verdict.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
