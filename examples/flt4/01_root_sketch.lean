import Theorems.Thm_no_quartic_solution

theorem solution (a b c : Nat) (ha : a ≠ 0) (hb : b ≠ 0) (_hc : c ≠ 0) :
    a ^ 4 + b ^ 4 ≠ c ^ 4 := by
  intro h
  -- A fourth power is a square.
  exact no_quartic_solution a b (c ^ 2) ⟨ha, hb, by rw [h, ← Nat.pow_mul]⟩
