"""What the pages show, and what their forms do. Reading is in batches, so that an export is as quick as a page."""
