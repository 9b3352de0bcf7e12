"""Judges submissions, and records their verdicts."""
