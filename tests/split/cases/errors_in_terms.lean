theorem solution (a : Nat) : a < a + 35 ∧ 1 < 35 ∧ 2 < 35 := by
  have small : 3 < 35 := Nat.lt_of_lt_of_le missing
    (by decide)
  clear small
  obtain ⟨k, hk⟩ : ∃ k, k + 35 = 70 := missing
  clear hk
  exact ⟨calc a < a + 1 := by omega
           _ < a + 35 := Nat.le_refl _, rfl, by decide⟩

-- statement small: : 3 < 35
-- statement: : ∃ k, k + 35 = 70
-- statement: (a : Nat) : a + 1 < a + 35
-- statement: : 1 < 35
