"""Reads the project as the pages show it. Everything is read in batches, so that an export is as quick as a page."""
