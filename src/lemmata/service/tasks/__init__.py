"""Tasks: work on the same graph that commands check. It may read theorems, and never writes to one."""
