# Copy to .github/workflows/ in your workspace's repository, and set the repository variable LEMMATA_SOURCE.
# Then run it once by hand with `new_baseline`. A night that finds no baseline fails.
name: Nightly audit

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      new_baseline:
        description: Accept the goals and proofs as they are now
        type: boolean

permissions:
  contents: read

env:
  # What pip should install: a git URL with a commit, or the path of a wheel in this repository.
  LEMMATA: ${{ vars.LEMMATA_SOURCE }}
  # Fail rather than fall back on conda-forge's build, which cannot use Mathlib's compiled files.
  LEMMATA_LEAN_SOURCE: official

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install Lemmata
        run: pip install "${LEMMATA:?Set the repository variable LEMMATA_SOURCE}"

      - name: Make room for Mathlib
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      - name: Cache Lean and the library
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/lemmata/*
            !~/.cache/lemmata/audits
            .lake
          key: lean-${{ hashFiles('lean-toolchain', 'lake-manifest.json') }}

      # They are kept outside the checkout, so no commit can bring any along.
      - name: Restore the proofs built on earlier nights
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/lemmata/audits
          key: audit-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: audit-

      - name: Restore the certificate of the last night that passed
        if: ${{ !inputs.new_baseline }}
        uses: actions/cache/restore@v4
        with:
          path: ~/baseline.json
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-

      # The audit installs the pinned Lean, and gets Mathlib's compiled files if it needs them.
      # It covers every goal, unless you name a theorem. Add `--engine warm` if Lake takes too long.
      - name: Audit
        timeout-minutes: 330
        env:
          NEW_BASELINE: ${{ inputs.new_baseline }}
        run: |
          if [ "$NEW_BASELINE" = true ]; then
            lemmata audit --partial
          elif [ -e ~/baseline.json ]; then
            lemmata audit --partial --baseline ~/baseline.json
          else
            echo "::error::There is no baseline, or GitHub has evicted it. To start anew, run this by hand with new_baseline."
            exit 1
          fi
          cp .lemmata/certificate.json ~/baseline.json

      - name: Save the certificate as the next baseline
        uses: actions/cache/save@v4
        with:
          path: ~/baseline.json
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}

      # Also after a time-out, so that the next night goes on from here.
      - name: Save the proofs built so far
        if: always()
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/lemmata/audits
          key: audit-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the certificate
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: certificate
          path: .lemmata/certificate.json
          include-hidden-files: true
