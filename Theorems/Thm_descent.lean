import Definitions.Def_QuarticSolution

/-- Fermat's descent: every solution of `x⁴ + y⁴ = z²` yields one with a smaller `z`. -/
theorem descent {x y z : Nat} (h : QuarticSolution x y z) :
    ∃ u v w, QuarticSolution u v w ∧ w < z := by
  sorry
