theorem solution (a b : Nat) : (a ≤ a + b ∧ b ≤ b * b) ∧ (a * b = b * a ∧ a ≤ a + b) := by
  constructor
  · constructor <;> sorry
  constructor
  all_goals sorry

-- statement: (a b : Nat) : a ≤ a + b
-- statement: (b : Nat) : b ≤ b * b
-- statement: (a b : Nat) : a * b = b * a
