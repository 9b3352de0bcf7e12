"""Measures Lemmata beside its baselines, in one run. docs/performance.md has the method and the results."""
