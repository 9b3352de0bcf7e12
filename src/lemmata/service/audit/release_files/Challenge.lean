import $statement

/-! The claim is the theorem in the imported file, under `sources/`. Read it, and all that it imports. -/
