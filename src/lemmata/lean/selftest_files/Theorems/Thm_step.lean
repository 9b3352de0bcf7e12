module
public import Lib.Base
public theorem step (n : Nat) : double n = n + n := by sorry
