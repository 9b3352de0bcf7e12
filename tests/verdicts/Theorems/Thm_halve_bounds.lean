import Definitions.Def_Halve

theorem halve_bounds (n : Nat) : halve n ≤ n ∧ n ≤ 2 * halve n + 1 ∧ halve (n + 2) = halve n + 1 := by sorry
