import Definitions.Def_QuarticSolution

/-- A solution with `x` odd and coprime to `y` yields a smaller one. -/
theorem descent_of_coprime {x y z : Nat} (h : QuarticSolution x y z)
    (hxy : Nat.Coprime x y) (hx : x % 2 = 1) : ∃ u v w, QuarticSolution u v w ∧ w < z := by
  sorry
