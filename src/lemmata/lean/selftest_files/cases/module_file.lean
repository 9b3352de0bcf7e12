-- goal: uses Theorems.Thm_step
module
public import Definitions.Def_Box
import Theorems.Thm_step
#synth Pick
public theorem helper (n : Nat) : depth n = n := by simp
public theorem solution (n : Nat) : double n = 2 * n := by rw [step]; finish
