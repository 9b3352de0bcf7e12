-- goal: compile_error
import Lib.Base
theorem solution (n : Nat) : double n = 2 * n := step n
