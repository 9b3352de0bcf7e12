theorem solution (n : Nat) : (1 < 36 ∧ 2 < 36) ∧ n < n + 36 ∧ 3 < 36 := by
  have inner : 4 < 36 ∧ 5 < 36 := by constructor; decide
  have empty : 6 < 36 := by
  clear inner empty
  refine ⟨?_, ?_, ?last⟩
  · constructor
  · cases n with
    | zero => decide
              rfl
    | succ k => rw [Nat.add_comm _ 36]

-- statement inner: : 5 < 36
-- statement empty: (inner : 4 < 36 ∧ 5 < 36) : 6 < 36
-- statement: : 1 < 36
-- statement: : 2 < 36
-- statement: (k : Nat) : k + 1 < 36 + (k + 1)
-- statement: : 3 < 36
