/-- If a product of two coprime numbers is a square, then so is the first factor. -/
theorem square_of_coprime_mul {a b c : Nat} (hab : Nat.Coprime a b) (h : a * b = c ^ 2) :
    ∃ r, a = r ^ 2 := by
  sorry
