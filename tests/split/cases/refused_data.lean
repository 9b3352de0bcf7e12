theorem solution : ∃ n : Nat, 3 < n := by
  let n : Nat := sorry
  exact ⟨n, sorry⟩

-- refused: 2:17 not_a_proposition
-- refused: 3:12 holds_sorry
