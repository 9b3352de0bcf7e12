/-- If a product of three positive, pairwise coprime numbers is a square, then so is each factor. -/
theorem three_coprime_squares {a b c d : Nat} (h0 : a * b * c ≠ 0)
    (hab : Nat.Coprime a b) (hac : Nat.Coprime a c) (hbc : Nat.Coprime b c)
    (h : a * b * c = d ^ 2) : ∃ u v w, a = u ^ 2 ∧ b = v ^ 2 ∧ c = w ^ 2 := by
  sorry
