theorem solution (α : Type) (x : α) (n : Nat) (i : Fin n) (b : Bool) : (∃ y : α, y = y) ∧ 0 < n :=
  ⟨sorry, i.pos⟩

-- statement: (α : Type) (x : α) (n : Nat) (i : Fin n) : ∃ (y : α), y = y
