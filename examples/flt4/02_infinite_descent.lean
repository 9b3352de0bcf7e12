import Definitions.Def_QuarticSolution
import Theorems.Thm_descent

theorem solution (x y z : Nat) : ¬ QuarticSolution x y z := by
  induction z using Nat.strongRecOn generalizing x y with
  | ind z ih =>
    intro h
    obtain ⟨u, v, w, smaller, hw⟩ := descent h
    exact ih w hw u v smaller
