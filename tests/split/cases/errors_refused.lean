theorem solution : ∃ n : Nat, 40 < n := by
  have fine : 1 < 40 := by
    exact missing
    skip
  let n : Nat := missing
  exact ⟨41, by decide⟩

-- refused: 5:17 not_a_proposition
