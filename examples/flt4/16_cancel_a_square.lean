theorem solution (d : Nat) {k n : Nat} (hd : d ≠ 0) (h : d ^ 2 * k = n ^ 2) :
    ∃ r, k = r ^ 2 := by
  obtain ⟨r, rfl⟩ : d ∣ n := (Nat.pow_dvd_pow_iff (by decide)).mp ⟨k, h.symm⟩
  rw [Nat.mul_pow] at h
  exact ⟨r, Nat.eq_of_mul_eq_mul_left (Nat.pow_pos (Nat.pos_of_ne_zero hd)) h⟩
