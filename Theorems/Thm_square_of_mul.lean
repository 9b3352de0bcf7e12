/-- If a product of two positive numbers is a square, then so is the first factor.
Tempting, but false: the demo disproves it. -/
theorem square_of_mul {a b c : Nat} (ha : a ≠ 0) (hb : b ≠ 0) (h : a * b = c ^ 2) :
    ∃ r, a = r ^ 2 := by
  sorry
