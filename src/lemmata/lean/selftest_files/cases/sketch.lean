-- goal: uses Theorems.Thm_step
import Definitions.Def_Box
import Theorems.Thm_step
#check depth
open Shape
#synth Pick
#eval Sized.size box[depth 3]
#check depth.eq_2
example : Shape.depth 2 = 2 := by simp?
theorem solution (n : Nat) : double n = 2 * n := by rw [step]; finish
