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
    timeout-minutes: 60
    steps:
      - name: Install the agent CLIs
        run: npm install --global @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      # Install what the project's tests need here, such as with "npm ci" or "go mod download".

      - id: review
        uses: OWNER/conduct@COMMIT
        with:
          reviewers: claude,codex
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Post the verdict
        if: ${{ !cancelled() && steps.review.outputs.verdict }}
        run: gh pr comment "$NUMBER" --body-file "$VERDICT" --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          VERDICT: ${{ steps.review.outputs.verdict }}

      - name: Send the findings to code scanning
        if: ${{ !cancelled() && steps.review.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.review.outputs.sarif }}
          category: conduct
