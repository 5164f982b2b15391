- id: conduct-review
  name: conduct review
  description: Two reviewers must pass the staged change, and its tests must be enough for its risk.
  entry: conduct review --staged --allow-empty
  language: golang
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  require_serial: true
  minimum_pre_commit_version: "3.2.0"
