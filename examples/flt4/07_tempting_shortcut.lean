import Theorems.Thm_square_of_mul

theorem solution {a b c d : Nat} (h0 : a * b * c ≠ 0)
    (_hab : Nat.Coprime a b) (_hac : Nat.Coprime a c) (_hbc : Nat.Coprime b c)
    (h : a * b * c = d ^ 2) : ∃ u v w, a = u ^ 2 ∧ b = v ^ 2 ∧ c = w ^ 2 := by
  obtain ⟨⟨ha, hb⟩, hc⟩ : (a ≠ 0 ∧ b ≠ 0) ∧ c ≠ 0 := by simpa [Nat.mul_eq_zero] using h0
  -- Coprimality is never used, which should make us suspicious.
  obtain ⟨u, hu⟩ := square_of_mul (c := d) ha (Nat.mul_ne_zero hb hc) (by rw [← h]; ac_rfl)
  obtain ⟨v, hv⟩ := square_of_mul (c := d) hb (Nat.mul_ne_zero ha hc) (by rw [← h]; ac_rfl)
  obtain ⟨w, hw⟩ := square_of_mul (c := d) hc (Nat.mul_ne_zero ha hb) (by rw [← h]; ac_rfl)
  exact ⟨u, v, w, hu, hv, hw⟩
