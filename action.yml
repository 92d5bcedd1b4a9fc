name: Acuvo verify
description: Judges a pull request by its tests, with no model and no key. See docs/gate.md.
inputs:
  args:
    description: More flags for `acuvo verify`, such as `--strict` or `--suite "make test"`.
    required: false
    default: ""
  working-directory:
    description: The project's folder, from the root of the checkout.
    required: false
    default: .
  base:
    description: A branch, a tag or a commit's full id. The change is judged from its merge base with the checkout.
    required: false
    default: ""
  sandbox:
    description: on, auto, offline or off. A container seldom allows one, so there it is auto.
    required: false
    default: ${{ runner.os == 'Linux' && !job.container.id && 'on' || 'auto' }}
  token:
    description: Only used to fetch the base. The project's code never gets it.
    required: false
    default: ${{ github.token }}
outputs:
  verdict:
    description: verified, unchecked, unproven, failed, unchanged or error.
  exit-code:
    description: That of `acuvo verify`.
  base:
    description: The commit that the change was judged against.
  json:
    description: The path of the JSON result.
  sarif:
    description: The path of the SARIF file.
  html:
    description: The path of the reviewer's page.
runs:
  using: node24
  main: hosts/github-action.js
