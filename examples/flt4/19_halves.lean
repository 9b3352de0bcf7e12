import Definitions.Def_PrimitiveTriple

theorem solution {a b c : Nat} (h : PrimitiveTriple a b c)
    (ha : a % 2 = 1) (hc : c % 2 = 1) :
    ∃ u v, Nat.Coprime u v ∧ a + v = u ∧ c = u + v ∧ 4 * (u * v) = b ^ 2 := by
  obtain ⟨h, hab⟩ := h
  have : a ≤ c := (Nat.pow_le_pow_iff_left (n := 2) (by decide)).mp (by omega)
  obtain ⟨v, rfl⟩ : ∃ v, c = a + v + v := ⟨(c - a) / 2, by omega⟩
  have hb : 4 * (a + v) * v = b ^ 2 := by grind only
  -- `a` is coprime to `b²`, hence to its divisor `v`.
  have hav : Nat.Coprime a v := (hb ▸ hab.pow_right 2).coprime_mul_left_right
  exact ⟨a + v, v, by simpa [Nat.Coprime] using hav, rfl, rfl, by rw [← hb, Nat.mul_assoc]⟩
