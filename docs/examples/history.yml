# Publishes the history of main on GitHub Pages. The cache keeps its races, so only new commits are measured.
name: history
on:
  push:
    branches: [main]
concurrency: history
permissions:
  contents: read
  pages: write
  id-token: write

jobs:
  history:
    runs-on: ubuntu-latest
    environment: github-pages
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: site
          key: history-${{ github.sha }}
          restore-keys: history-
      - run: pipx install git+https://github.com/OWNER/benchbench
      - run: benchbench history bench/scenario.toml --commits v1.0.. -o site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - uses: actions/deploy-pages@v4
