theorem solution : (∀ {n : Nat}, n ≤ 3 * n) ∧ (∀ {n : Nat}, n ≤ 4 * n) := by
  refine ⟨sorry, ?_⟩
  sorry

-- statement: (n : Nat) : n ≤ 3 * n
-- statement: (n : Nat) : n ≤ 4 * n
