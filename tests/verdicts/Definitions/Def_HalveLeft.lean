import Definitions.Def_Halve

theorem halve_left (n : Nat) : halve (n + 2) = halve n + 1 := by simp only [halve]
theorem halve_le (n : Nat) : halve n ≤ n := by fun_induction halve n <;> omega
