theorem solution : (∀ a : Nat, a ≤ 12 * a) ∧ (∀ b : Nat, b ≤ 12 * b) := by
  constructor
  · intro x
    sorry
  · sorry

-- statement: (x : Nat) : x ≤ 12 * x
