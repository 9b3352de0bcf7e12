import Definitions.Def_QuarticSolution

/-- A solution in which `x` and `y` share a factor yields a smaller one. -/
theorem descent_of_common_factor {x y z : Nat} (h : QuarticSolution x y z)
    (hxy : ¬ Nat.Coprime x y) : ∃ u v w, QuarticSolution u v w ∧ w < z := by
  sorry
