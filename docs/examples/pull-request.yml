# Write the owner of your copy of benchbench in place of OWNER.
name: benchmark
on: pull_request
permissions:
  contents: read
  pull-requests: write

jobs:
  race:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false # a private repository needs them, to fetch its history
      - uses: OWNER/benchbench@main
        with:
          scenario: bench/scenario.toml
