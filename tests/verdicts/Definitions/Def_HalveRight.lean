import Definitions.Def_Halve

theorem halve_right (n : Nat) : halve n + 1 = halve (n + 2) := by simp only [halve]
theorem le_halve (n : Nat) : n ≤ 2 * halve n + 1 := by fun_induction halve n <;> omega
