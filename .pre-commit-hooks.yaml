- id: acuvo-verify
  name: acuvo verify
  description: Runs the project's tests, and refuses a change that breaks or weakens them, or whose tests cannot fail.
  entry: hosts/pre-commit.js
  language: script
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
