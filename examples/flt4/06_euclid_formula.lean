import Definitions.Def_PrimitiveTriple
import Theorems.Thm_PrimitiveTriple_halves
import Theorems.Thm_PrimitiveTriple_odd_hypotenuse
import Theorems.Thm_square_of_coprime_mul
import Theorems.Thm_square_of_sq_mul

theorem solution {a b c : Nat} (h : PrimitiveTriple a b c) (ha : a % 2 = 1) :
    ∃ m n, Nat.Coprime m n ∧ a + n ^ 2 = m ^ 2 ∧ b = 2 * m * n ∧ c = m ^ 2 + n ^ 2 := by
  obtain ⟨u, v, huv, hu, hc, hb⟩ := h.halves ha (h.odd_hypotenuse ha)
  -- `4uv = b²` with `u` and `v` coprime, so both are squares.
  obtain ⟨t, ht⟩ := square_of_sq_mul 2 (by decide) hb
  obtain ⟨m, rfl⟩ := square_of_coprime_mul huv ht
  obtain ⟨n, rfl⟩ := square_of_coprime_mul huv.symm (Nat.mul_comm .. ▸ ht)
  have hmn : Nat.Coprime m n := by simpa [Nat.Coprime, Nat.pow_gcd_pow] using huv
  have hb : b ^ 2 = (2 * m * n) ^ 2 := by grind only
  exact ⟨m, n, hmn, hu, (Nat.pow_left_inj (by decide)).mp hb, hc⟩
