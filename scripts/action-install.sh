#!/usr/bin/env bash
# The GitHub Action's first step: builds conduct from the action's own source, and makes bubblewrap work.
set -euo pipefail

if [[ $RUNNER_OS != Linux ]]; then
  echo "::error::This action needs a Linux runner, where bubblewrap confines the change's tests."
  exit 1
fi

# The runner's go downloads the toolchain that conduct needs. The project's tests still get the runner's own version.
mkdir -p "$RUNNER_TEMP/conduct-bin"
CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS='' go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/conduct-bin/conduct" ./cmd/conduct
echo "$RUNNER_TEMP/conduct-bin" >>"$GITHUB_PATH"

if ! command -v bwrap >/dev/null; then
  sudo apt-get update -qq
  sudo apt-get install -y -qq bubblewrap
fi
# Ubuntu 24.04 does not let bubblewrap make a user namespace. That is changed only on a runner that ends with the job.
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]] && ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
  sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
fi
