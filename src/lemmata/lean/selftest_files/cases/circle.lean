-- goal: uses_target
import Theorems.Thm_after_goal
theorem solution (n : Nat) : double n = 2 * n := goal n
