# Runs the verdict cases on the official builds of Lean, which Lemmata installs as it would for a user.
name: Toolchains

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: toolchains-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verdicts:
    name: Lean ${{ matrix.lean }}${{ matrix.mathlib && ' with Mathlib' || '' }} (${{ matrix.runner }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # `newest` is the highest tag, which is a release candidate for most of each month.
        lean: [4.29.0, 4.30.0, 4.31.0, 4.32.2, 4.33.1, 4.34.1, 4.35.0, 4.36.0, 4.37.0-rc1, 4.37.0, newest]
        mathlib: [false, true]
        runner: [ubuntu-24.04]
        include:
          - { lean: 4.33.1, mathlib: false, runner: ubuntu-24.04-arm }
    env:
      LEMMATA_LEAN_SOURCE: official
      LEAN_VERSION: ${{ matrix.lean }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Install Lemmata
        run: pip install --constraint constraints.txt --editable . pytest

      - name: Make room for Mathlib
        if: matrix.mathlib
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      # Mathlib tags each release and candidate once it has moved to it.
      - name: Find the newest version
        if: matrix.lean == 'newest'
        run: |
          tag=$(git -c versionsort.suffix=-rc ls-remote --refs --tags --sort=version:refname \
            https://github.com/leanprover-community/mathlib4 'v4.*' |
            grep -oE 'v4\.[0-9]+\.[0-9]+(-rc[0-9]+)?$' | tail -n 1)
          echo "LEAN_VERSION=${tag:?}" >> "$GITHUB_ENV"

      - name: Make a workspace on this toolchain
        run: |
          lemmata init "$RUNNER_TEMP/template" --lean "$LEAN_VERSION" ${{ matrix.mathlib && '--mathlib' || '' }}
          cd "$RUNNER_TEMP/template"
          lemmata doctor
          lemmata stop

      - name: Judge the cases
        env:
          TEST_WORKSPACE: ${{ runner.temp }}/template
        run: pytest tests/verdicts
