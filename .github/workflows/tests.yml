name: tests
on: [push, pull_request]
permissions:
  contents: read
env:
  ORT_DISABLE_TELEMETRY: "1"
  OPENVINO_TELEMETRY_OPTOUT: "1"

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: pip install -e ".[dev,openvino]"
      - run: benchbench run abs --quick
      - run: pytest

  lowest-versions:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: |
          pip install uv
          uv pip install --system --resolution lowest-direct -e ".[dev]"
      - run: pytest
