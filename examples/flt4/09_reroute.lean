import Theorems.Thm_square_of_coprime_mul

theorem solution {a b c d : Nat} (_h0 : a * b * c ≠ 0)
    (hab : Nat.Coprime a b) (hac : Nat.Coprime a c) (hbc : Nat.Coprime b c)
    (h : a * b * c = d ^ 2) : ∃ u v w, a = u ^ 2 ∧ b = v ^ 2 ∧ c = w ^ 2 := by
  -- Each factor is coprime to the product of the other two.
  obtain ⟨u, hu⟩ := square_of_coprime_mul (c := d) (hab.mul_right hac) (by rw [← h]; ac_rfl)
  obtain ⟨v, hv⟩ := square_of_coprime_mul (c := d) (hab.symm.mul_right hbc) (by rw [← h]; ac_rfl)
  obtain ⟨w, hw⟩ := square_of_coprime_mul (c := d) (hac.mul_left hbc).symm (by rw [← h]; ac_rfl)
  exact ⟨u, v, w, hu, hv, hw⟩
