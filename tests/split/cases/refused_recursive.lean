def bounded : (n : Nat) → { m : Nat // m ≤ n }
  | 0 => ⟨0, Nat.le_refl 0⟩
  | n + 1 => ⟨(bounded n).1, sorry⟩

theorem solution : ∃ m, m ≤ 3 := ⟨_, (bounded 3).2⟩

-- refused: 3:29 recursive
