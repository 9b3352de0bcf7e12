theorem spare : 3 < 14 := sorry

theorem solution : 1 < 14 ∧ 2 < 14 := ⟨sorry, by decide⟩

-- refused: 1:26 unused
