theorem solution (n : Nat) : n + 0 = n ∧ n ≤ 5 * n := by
  constructor
  · first | (sorry; fail) | rfl
  · sorry

-- statement: (n : Nat) : n ≤ 5 * n
