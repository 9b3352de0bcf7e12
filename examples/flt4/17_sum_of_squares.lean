theorem solution {r s : Nat} (h : Nat.Coprime r s) :
    Nat.Coprime r (r ^ 2 + s ^ 2) ∧ Nat.Coprime s (r ^ 2 + s ^ 2) := by
  constructor
  · simpa [Nat.Coprime, Nat.pow_two] using h.pow_right 2
  · simpa [Nat.Coprime, Nat.pow_two] using h.symm.pow_right 2
