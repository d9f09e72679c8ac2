name: benchbench
description: Race a pull request against its merge base, and fail on a regression
inputs:
  scenario:
    description: The scenario file. Give several on separate lines
    required: true
  against:
    description: The revision to race. By default, the merge base of a pull request, or else the commit before
    default: ""
  threshold:
    description: The smallest change that counts, such as 10%. By default, the scenario's own, or 5%
    default: ""
  comment:
    description: Whether to keep one comment up to date. That needs the permission pull-requests write
    default: "true"
runs:
  using: composite
  steps:
    - name: Install benchbench
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/benchbench"
        "$RUNNER_TEMP/benchbench/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Race
      shell: bash
      env:
        INPUT_SCENARIO: ${{ inputs.scenario }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
      run: '"$RUNNER_TEMP/benchbench/bin/benchbench" github-action race'
    # A fork's code has run by now, and could have changed anything here. So this step is not for a fork.
    - name: Comment
      if: >-
        !cancelled() && inputs.comment == 'true' &&
        github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      env:
        INPUT_SCENARIO: ${{ inputs.scenario }}
        GITHUB_TOKEN: ${{ github.token }}
      run: '"$RUNNER_TEMP/benchbench/bin/benchbench" github-action comment'
