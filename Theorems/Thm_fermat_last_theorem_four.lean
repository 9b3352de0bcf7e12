/-- Fermat's Last Theorem for exponent 4: no two positive fourth powers add up to a fourth power. -/
theorem fermat_last_theorem_four (a b c : Nat) (ha : a ≠ 0) (hb : b ≠ 0) (hc : c ≠ 0) :
    a ^ 4 + b ^ 4 ≠ c ^ 4 := by
  sorry
