name: performance
on: pull_request
permissions: { contents: read, pull-requests: write }
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with: { python-version: "3.15" }
      - uses: OWNER/tabular-bench@COMMIT # where you have this repository
        with: { study: study.toml }
