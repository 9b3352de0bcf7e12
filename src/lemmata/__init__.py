"""Lemmata: a self-hosted harness for large Lean 4 proof projects."""
