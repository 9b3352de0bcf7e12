"""`patch` and `export --format lean`: puts accepted proofs into ordinary Lean files, and builds those."""
