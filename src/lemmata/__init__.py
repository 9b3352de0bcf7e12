"""Lemmata: a self-hosted harness for large Lean 4 proof projects."""

__version__ = "0.2.0"
