"""Everything that touches Lean: the toolchain, the sandbox, the two engines and the judge. No SQL."""
