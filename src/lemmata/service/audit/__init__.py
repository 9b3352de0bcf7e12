"""The nightly build. It reads the lock and the files, and never the database."""
