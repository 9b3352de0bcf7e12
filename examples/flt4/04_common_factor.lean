import Definitions.Def_QuarticSolution
import Theorems.Thm_square_of_sq_mul

theorem solution {x y z : Nat} (h : QuarticSolution x y z)
    (hxy : ¬ Nat.Coprime x y) : ∃ u v w, QuarticSolution u v w ∧ w < z := by
  obtain ⟨hx, hy, h⟩ := h
  obtain ⟨u, v, -, hu, hv⟩ := Nat.exists_coprime x y
  have hd : 1 < Nat.gcd x y := by
    have := Nat.gcd_pos_of_pos_left y (Nat.pos_of_ne_zero hx)
    exact Nat.lt_of_le_of_ne this (Ne.symm hxy)
  generalize Nat.gcd x y = d at hu hv hd
  subst hu hv
  -- Divide the equation by `d⁴`.
  have hz : (d ^ 2) ^ 2 * (u ^ 4 + v ^ 4) = z ^ 2 := by grind
  have hd2 : 1 < d ^ 2 := Nat.one_lt_pow (by decide) hd
  obtain ⟨w, hw⟩ := square_of_sq_mul (d ^ 2) (by omega) hz
  have hu : u ≠ 0 := Nat.ne_zero_of_mul_ne_zero_left hx
  have hv : v ≠ 0 := Nat.ne_zero_of_mul_ne_zero_left hy
  refine ⟨u, v, w, ⟨hu, hv, hw⟩, ?_⟩
  have pos : 0 < u ^ 4 + v ^ 4 := Nat.add_pos_left (Nat.pow_pos (by omega)) _
  rw [← Nat.pow_lt_pow_iff_left (n := 2) (by decide), ← hw, ← hz]
  exact (Nat.lt_mul_iff_one_lt_left pos).mpr (Nat.one_lt_pow (by decide) hd2)
