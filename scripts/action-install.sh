#!/usr/bin/env bash
# The GitHub Action's first step: builds conduct from the action's own source, and makes bubblewrap work.
set -euo pipefail

if [[ $RUNNER_OS != Linux ]]; then
  echo "::error::This action needs a Linux runner, where bubblewrap confines the change's tests."
  exit 1
fi

# The runner's go fetches the toolchain that conduct needs, and stays the one that the project's tests get.
mkdir -p "$RUNNER_TEMP/conduct-bin"
CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS='' go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/conduct-bin/conduct" ./cmd/conduct
echo "$RUNNER_TEMP/conduct-bin" >>"$GITHUB_PATH"

if ! command -v bwrap >/dev/null; then
  sudo apt-get update -qq
  sudo apt-get install -y -qq bubblewrap
fi
# Ubuntu 24.04 denies bubblewrap its user namespace. Only a runner that ends with the job is changed.
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]] && ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
  sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
fi
