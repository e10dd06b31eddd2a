# Measures a pull request against its base, in turns on one runner. docs/ci-gate.md says how to adapt it.
name: Regression gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # HEAD is the pull request merged into its base, and HEAD^1 is that base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Install
        run: pip install --constraint constraints.txt .

      - name: Keep compiled kernels and packed data
        uses: actions/cache@v4
        with:
          path: ~/.cache/graphgauge
          key: graphgauge-${{ hashFiles('constraints.txt', 'suite/**/*.py') }}
          restore-keys: graphgauge-

      - name: Compare
        run: >-
          graphgauge compare --git HEAD^1 HEAD --study ci
          --markdown "$GITHUB_STEP_SUMMARY" --junit gate/junit.xml --plot gate/history.png --out gate

      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: gate
