theorem solution (a b : Nat) : a ≤ a * a + 33 ∧ b ≤ b * b + 34 ∧ a < a + 33 ∧ b < b + 32 := by
  refine ⟨?_, ?_, ?_⟩
  · rw [no_such_lemma]
    simp
  omega
  constructor
  rw [no_such_lemma]
  omega

-- statement: (a : Nat) : a ≤ a * a + 33
-- statement: (b : Nat) : b ≤ b * b + 34
-- statement: (a : Nat) : a < a + 33
-- statement: (b : Nat) : b < b + 32
