import Definitions.Def_QuarticSolution

/-- No two positive fourth powers add up to a square. -/
theorem no_quartic_solution (x y z : Nat) : ¬ QuarticSolution x y z := by
  sorry
