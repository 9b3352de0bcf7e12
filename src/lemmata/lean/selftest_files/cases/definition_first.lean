-- goal: uses
import Definitions.Def_Box
import Lib.Late
#synth Pick
inductive Tree | node : List Tree → Tree
theorem solution (n : Nat) : double n = 2 * n := by unfold double; finish
