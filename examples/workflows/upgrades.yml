# Judges today's packages against those of the kept baseline. Start it by hand once, with `accept`.
name: upgrades
on:
  schedule:
    - cron: "17 3 * * 1,4" # GitHub drops a cache that is unused for 7 days
  workflow_dispatch:
    inputs:
      accept:
        description: Make this run the baseline
        type: boolean
permissions: { contents: read }
concurrency: upgrades
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with: { python-version: "3.15" }
      - run: pip install -r requirements.txt # this package, and the frameworks to watch, unpinned
      - uses: actions/cache/restore@v5
        with:
          path: baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-
          fail-on-cache-miss: ${{ !inputs.accept }}
      - name: Check
        shell: bash # with pipefail
        env:
          ACCEPT: ${{ inputs.accept && '--accept' || '' }}
        run: >
          tabular-bench check study.toml --results baseline --format markdown ${ACCEPT:+"$ACCEPT"}
          | tee -a "$GITHUB_STEP_SUMMARY"
      # Only an accepted run is saved, so no failed restore can replace the baseline.
      - uses: actions/cache/save@v5
        if: inputs.accept
        with:
          path: baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
