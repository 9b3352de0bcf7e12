"""Runs untrusted code: Landlock, seccomp, the limits, and shell commands."""
