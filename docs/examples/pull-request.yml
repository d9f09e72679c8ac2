# For a project that is a Python package, with a runtime file and a scenario under bench/.
# Write benchbench's git+https address under SOURCE. A repository variable would be empty for a fork.
name: benchmark
on: pull_request
permissions:
  contents: read

jobs:
  race:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          path: pr
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.base_ref }}
          path: main
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install benchbench, and each side in an environment of its own
        env:
          SOURCE: git+https://example.com/benchbench.git
        run: |
          pip install "$SOURCE"
          for side in main pr; do
            python -m venv "env-$side"
            "env-$side/bin/pip" install numpy "./$side"
          done
      - name: Race them in one run
        run: |
          benchbench run pr/bench/scenario.toml --no-plots -o race.parquet \
            --runtime main=main/bench/runtime.py@env-main \
            --runtime pr=pr/bench/runtime.py@env-pr
      - name: Write the summary, and fail on a regression
        if: ${{ !cancelled() && hashFiles('race.parquet') != '' }}
        run: benchbench compare race.parquet --old main --new pr --format markdown >> "$GITHUB_STEP_SUMMARY"
