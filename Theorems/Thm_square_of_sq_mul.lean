/-- A square divided by a nonzero square is a square. -/
theorem square_of_sq_mul (d : Nat) {k n : Nat} (hd : d ≠ 0) (h : d ^ 2 * k = n ^ 2) :
    ∃ r, k = r ^ 2 := by
  sorry
