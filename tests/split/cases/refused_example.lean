example : 3 < 15 := sorry

theorem solution : 1 < 15 ∧ 2 < 15 := ⟨sorry, by decide⟩

-- refused: 1:20 unused
