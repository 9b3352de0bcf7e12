"""Which test files run in which way. An entry is a file or a folder under tests/."""

from pathlib import Path

TESTS = Path(__file__).parent

QUICK = [
    "agents/test_connections.py",
    "agents/test_fair_queue.py",
    "agents/test_key_safety.py",
    "cli/test_truncation.py",
    "docs/test_packaging.py",
    "docs/test_references.py",
    "graph",
    "pages/test_argument.py",
    "pages/test_logins.py",
    "pages/test_markup.py",
    "server/test_network_disks.py",
    "server/test_paths.py",
    "setup/test_library_watch.py",
    "split/test_source_edits.py",
    "store/test_damaged_files.py",
    "store/test_graph.py",
    "store/test_location.py",
    "store/test_transactions.py",
    "store/test_writing.py",
    "tasks/test_commands.py",
    "tasks/test_contracts.py",
    "tasks/test_git_objects.py",
    "tasks/test_rules.py",
]
"""What `make quick` runs. On SQLite, a test of these fails if it reaches for Lean, PostgreSQL or a browser."""

NOT_PRELOADED = [
    "cli/test_commands.py",
    "sandbox/test_confinement.py",
    "server/test_lifecycle.py",
    "server/test_upgrades.py",
    "setup/test_any_python.py",
    "setup/test_installs.py",
]
"""These test how a program starts, so each process of theirs is a new Python. See preloading.py."""

WITH_PROBES = [
    "agents/test_swarm.py",
    "docs",
    "probes",
    "protocol/test_fuzz.py",
    "setup/test_installs.py",
    "tasks/test_example.py",
]
"""These run with probes on, which is the default. The others count on easy statements staying Open."""

LONGEST_FIRST = [
    "verdicts/test_cases.py",
    "engines/test_parts.py",
    "audit/test_audit.py",
    "workers/test_workers.py",
    "engines/test_headers.py",
    "setup/test_installs.py",
    "engines/test_differential.py",
    "audit/test_release.py",
    "agents/test_swarm.py",
    "setup/test_mathlib.py",
    "server/test_jobs.py",
    "engines/test_edits.py",
    "faults",
    "history",
    "importing",
    "pages",
    "protocol",
    "dojo",
    "split",
    "store",
]
"""These start before the others, so that no core is left idle while a long file ends."""


def place_in(entries, file):
    """Returns the index of the first entry that covers a test file, or the number of entries if none does."""
    return next((index for index, entry in enumerate(entries) if file.is_relative_to(TESTS / entry)), len(entries))


def is_in(entries, file):
    return place_in(entries, file) < len(entries)
