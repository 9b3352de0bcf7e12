"""Registers statements and definitions, and changes them: split, restate, withdraw and recheck."""
