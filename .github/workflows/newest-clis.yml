# Runs the contract tests on the newest release of each agent CLI, in place of the pinned one.
name: newest-clis

on:
  schedule:
    - cron: "23 5 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  contract:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # these CLIs are not pinned, so they must not write a cache that other workflows read
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install what the tests need, and allow user namespaces
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap dbus gnome-keyring libsecret-tools xdg-dbus-proxy
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Choose the newest CLIs
        working-directory: fixtures/clis
        run: |
          jq -r '.dependencies | keys[] + "@latest"' package.json |
            xargs npm install --save-exact --package-lock-only --ignore-scripts --no-audit --no-fund
          jq -r '.dependencies | to_entries[] | "- \(.key) \(.value)"' package.json | tee -a "$GITHUB_STEP_SUMMARY"
      - run: go test -timeout 45m ./fixtures/contract/...
        env:
          CONDUCT_LAB_ALL_CELLS: "1"
