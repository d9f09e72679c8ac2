# Set the repository variable BENCHBENCH_SOURCE to the git+https address of benchbench.
name: nightly sweep
on:
  schedule:
    - cron: "17 2 * * *"
permissions:
  contents: read
env:
  SOURCE: ${{ vars.BENCHBENCH_SOURCE }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
      - run: benchbench run abs gemm softmax --shard ${{ matrix.shard }}/4 --no-plots -o ${{ matrix.shard }}.parquet
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: "*.parquet"

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
      - uses: actions/download-artifact@v5
        with:
          path: shards
          merge-multiple: true
      - run: benchbench merge shards/*.parquet -o nightly.parquet
      # merge writes its file even when it fails for a missing shard, a wrong output or a gate.
      - run: benchbench report nightly.parquet
        if: ${{ !cancelled() && hashFiles('nightly.parquet') != '' }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nightly
          path: nightly*
