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
        python=$([ "$RUNNER_OS" = Windows ] && echo python || echo python3)
        "$python" "$GITHUB_ACTION_PATH/benchbench/github/install.py" "$GITHUB_ACTION_PATH" "$RUNNER_TEMP/benchbench"
    - name: Race
      shell: bash
      env:
        INPUT_SCENARIO: ${{ inputs.scenario }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        BENCHBENCH_MATRIX: ${{ toJSON(matrix) }}
      run: |
        bin=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        "$RUNNER_TEMP/benchbench/$bin/benchbench" github-action race
    # A fork's code has run by now, and could have changed anything here. So this step is not for a fork.
    - name: Comment
      if: >-
        !cancelled() && inputs.comment == 'true' &&
        github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      env:
        INPUT_SCENARIO: ${{ inputs.scenario }}
        GITHUB_TOKEN: ${{ github.token }}
        BENCHBENCH_MATRIX: ${{ toJSON(matrix) }}
      run: |
        bin=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        "$RUNNER_TEMP/benchbench/$bin/benchbench" github-action comment
