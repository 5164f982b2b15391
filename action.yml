name: conduct review
description: Two reviewers from different vendors must both pass a pull request, and its tests must be enough for its risk.
branding:
  icon: check-circle
  color: green

inputs:
  base:
    description: The branch or commit to compare with. The checkout needs its history (fetch-depth 0).
    default: ${{ github.event.pull_request.base.sha }}
  reviewers:
    description: Two or three seats, comma-separated. Each must be installed and have its key in the environment.
    default: claude,codex
  effort:
    description: How hard the reviewers think - low, medium, high or max. Empty leaves it to each CLI, whose default may be low.
    default: high
  max-calls:
    description: The run stops, and the step fails, before it would make more calls than this.
    default: "6"
  post:
    description: With true, posts the verdict and a comment on each issue's line. The job needs write access to pull requests.
    default: "false"
  incremental:
    description: With true, keeps each review in the Actions cache, and reviews only what has changed since the last one.
    default: "false"
  args:
    description: More arguments for conduct review, one a line.
    default: ""
  working-directory:
    description: The project's folder.
    default: .

outputs:
  outcome:
    description: nice, naughty, not-sufficient, degraded, fixed or escalated. Empty if the run did not finish.
    value: ${{ steps.review.outputs.outcome }}
  verdict:
    description: The path of verdict.md, which can be posted as a comment. Empty if the run did not finish.
    value: ${{ steps.review.outputs.verdict }}
  sarif:
    description: The path of the SARIF file. Empty if the run did not finish.
    value: ${{ steps.review.outputs.sarif }}
  dir:
    description: The run folder. It contains every prompt, and therefore the code of the change.
    value: ${{ steps.review.outputs.dir }}

runs:
  using: composite
  steps:
    # Inputs go through the environment, so that none is ever read as shell code.
    - name: Name the cache
      id: state
      if: ${{ inputs.incremental == 'true' }}
      shell: bash
      env:
        INPUT_REVIEWERS: ${{ inputs.reviewers }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action-state.sh"
    - name: Restore the earlier reviews
      if: ${{ inputs.incremental == 'true' }}
      uses: actions/cache/restore@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        path: ${{ steps.state.outputs.dir }}
        key: ${{ steps.state.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.state.outputs.prefix }}
    - name: Install conduct and bubblewrap
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action-install.sh"
    - name: Review
      id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_REVIEWERS: ${{ inputs.reviewers }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_MAX_CALLS: ${{ inputs.max-calls }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_INCREMENTAL: ${{ inputs.incremental }}
        STATE_DIR: ${{ steps.state.outputs.dir }}
        JOB_TOKEN: ${{ (inputs.post == 'true' || inputs.incremental == 'true') && github.token || '' }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action-review.sh"
    - name: Keep the reviews for the next push or re-run
      if: ${{ always() && inputs.incremental == 'true' && steps.review.outputs.dir }}
      uses: actions/cache/save@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        path: ${{ steps.state.outputs.dir }}
        key: ${{ steps.state.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
