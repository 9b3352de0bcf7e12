theorem solution :
    ¬ ∀ {a b c : Nat}, a ≠ 0 → b ≠ 0 → a * b = c ^ 2 → ∃ r, a = r ^ 2 := by
  intro claim
  -- `2 * 8 = 4²`, but 2 lies strictly between `1²` and `2²`.
  obtain ⟨r, hr⟩ := @claim 2 8 4 (by decide) (by decide) (by decide)
  have : 1 < r := (Nat.pow_lt_pow_iff_left (n := 2) (by decide)).mp (by omega)
  have : r < 2 := (Nat.pow_lt_pow_iff_left (n := 2) (by decide)).mp (by omega)
  omega
