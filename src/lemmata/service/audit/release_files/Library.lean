$library

/-! All that the statements and proofs import from the library. -/
