import Definitions.Def_PrimitiveTriple
import Definitions.Def_QuarticSolution
import Theorems.Thm_PrimitiveTriple_of_coprime
import Theorems.Thm_coprime_sq_add_sq
import Theorems.Thm_euclid_formula
import Theorems.Thm_square_of_sq_mul
import Theorems.Thm_three_coprime_squares

theorem solution {x y z : Nat} (h : QuarticSolution x y z)
    (hxy : Nat.Coprime x y) (hx : x % 2 = 1) : ∃ u v w, QuarticSolution u v w ∧ w < z := by
  obtain ⟨-, hy, h⟩ := h
  -- `(x², y², z)` is a primitive triple, so `x² = m² - n²`, `y² = 2mn` and `z = m² + n²`.
  have first : PrimitiveTriple (x ^ 2) (y ^ 2) z := ⟨by simpa [← Nat.pow_mul] using h, hxy.pow 2 2⟩
  obtain ⟨m, n, hmn, hx2, hy2, rfl⟩ := euclid_formula first (by simp [Nat.pow_mod, hx])
  -- Then `(x, n, m)` is another, so `n = 2rs` and `m = r² + s²`.
  have second : PrimitiveTriple x n m := PrimitiveTriple.of_coprime hx2 hmn
  obtain ⟨r, s, hrs, -, hn, hm⟩ := euclid_formula second hx
  -- Now `y² = 4rsm`, so the pairwise coprime `r`, `s` and `m` are squares.
  have hy4 : 2 ^ 2 * (r * s * m) = y ^ 2 := by rw [hy2, hn]; grind only
  have h0 : r * s * m ≠ 0 := Nat.ne_zero_of_mul_ne_zero_right (n := 2 ^ 2) (by simp [hy4, hy])
  obtain ⟨t, ht⟩ := square_of_sq_mul 2 (by decide) hy4
  obtain ⟨hrm, hsm⟩ := hm ▸ coprime_sq_add_sq hrs
  obtain ⟨u, v, w, rfl, rfl, rfl⟩ := three_coprime_squares h0 hrs hrm hsm ht
  -- So `m = r² + s²` reads `w² = u⁴ + v⁴`, and `w ≤ m² < z`.
  obtain ⟨⟨hu, hv⟩, -⟩ : (u ≠ 0 ∧ v ≠ 0) ∧ w ≠ 0 := by simpa [Nat.mul_eq_zero] using h0
  refine ⟨u, v, w, ⟨hu, hv, by simp [hm, ← Nat.pow_mul]⟩, ?_⟩
  have : n ^ 2 ≠ 0 := by simp [hn, Nat.mul_eq_zero, hu, hv]
  have : w ≤ (w ^ 2) ^ 2 := Nat.pow_mul w 2 2 ▸ Nat.le_self_pow (by decide) w
  omega
