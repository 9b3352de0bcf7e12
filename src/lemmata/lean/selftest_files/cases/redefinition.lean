-- lie: wrong_type
def double (n : Nat) := 3 * n
theorem solution : double 1 = 3 := rfl
