module
public import Lib.Base
public theorem goal (n : Nat) : double n = 2 * n := by sorry
