# Copy this file to .github/workflows/review.yml.
# Replace OWNER with the owner of the conduct repository, and COMMIT with a commit of it.
name: Review

on: pull_request

concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read
  pull-requests: write
  security-events: write

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - name: Install the agent CLIs
        run: npm install --global @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      # Install what the project's tests need here, such as with "npm ci" or "go mod download".

      - id: review
        uses: OWNER/conduct@COMMIT
        with:
          reviewers: claude,codex
          post: true
          incremental: true
          max-calls: 20 # Room for cross-checks, and for a large change to be read in parts.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # Optional: also send the findings to code scanning, which a private repository may not have.
      # Set the repository's variable CODE_SCANNING to true, or remove this step and the permission security-events.
      - name: Send the findings to code scanning
        if: ${{ !cancelled() && steps.review.outputs.sarif && vars.CODE_SCANNING == 'true' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.review.outputs.sarif }}
          category: conduct
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
