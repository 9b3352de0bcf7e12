"""An open workspace: its database, lock, files, events and checkers."""
