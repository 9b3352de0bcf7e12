/-- Each of two coprime numbers is coprime to the sum of their squares. -/
theorem coprime_sq_add_sq {r s : Nat} (h : Nat.Coprime r s) :
    Nat.Coprime r (r ^ 2 + s ^ 2) ∧ Nat.Coprime s (r ^ 2 + s ^ 2) := by
  sorry
