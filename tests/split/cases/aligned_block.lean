theorem solution (a : Nat) : a < a + 18 ∧ a < a + 19 ∧ 0 < 19 := by
  refine ⟨sorry, by constructor
                    · sorry
                    · decide⟩

-- statement: (a : Nat) : a < a + 18
-- statement: (a : Nat) : a < a + 19
