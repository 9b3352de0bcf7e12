# Copy to .github/workflows/ in your workspace's repository, and set the two values under `env`.
name: Nightly audit

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  THEOREM: fermat_last_theorem_four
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

      # The audit installs the pinned Lean, and gets Mathlib's compiled files if it needs them.
      # Drop --partial once the theorem is Proved.
      - name: Audit
        timeout-minutes: 330
        run: lemmata audit "$THEOREM" --partial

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
