import Definitions.Def_QuarticSolution
import Theorems.Thm_descent_of_common_factor
import Theorems.Thm_descent_of_coprime

theorem solution {x y z : Nat} (h : QuarticSolution x y z) :
    ∃ u v w, QuarticSolution u v w ∧ w < z := by
  by_cases hxy : Nat.Coprime x y
  · -- One of `x` and `y` is odd, and the equation is symmetric in them.
    have : ¬ (2 ∣ x ∧ 2 ∣ y) := fun ⟨hx, hy⟩ =>
      Nat.not_coprime_of_dvd_of_dvd (by decide) hx hy hxy
    obtain hx | hy : x % 2 = 1 ∨ y % 2 = 1 := by omega
    · exact descent_of_coprime h hxy hx
    · have swapped : QuarticSolution y x z :=
        ⟨h.y_ne_zero, h.x_ne_zero, by rw [Nat.add_comm, h.equation]⟩
      exact descent_of_coprime swapped hxy.symm hy
  · exact descent_of_common_factor h hxy
