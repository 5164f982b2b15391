name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Allow the user namespaces that bubblewrap and the lab need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The real CLIs need the lab's network namespace, so they are tested only on Linux.
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: go install ./cmd/conduct
      - name: Short tests
        # The usual TMPDIR passes through the link /var, and tests compare paths with resolved ones.
        run: TMPDIR=/private/tmp go test -short ./...
      - name: Seatbelt self-test
        if: ${{ !cancelled() }}
        run: |
          conduct probe --report --confine seatbelt >>"$GITHUB_STEP_SUMMARY" || [ $? = 1 ] # 1 means that no agent CLI is installed.
          go test -count=1 -v -run OnAMac ./probes ./sandbox
      - name: Demos
        if: ${{ !cancelled() }}
        run: .ci/demos seatbelt

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
