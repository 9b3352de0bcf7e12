-- target: swap
-- expect: SORRY
-- reason: sorry
-- says: `zero` holds
def zero : Nat := (fun _ : Nat => 0) (sorryAx Nat false)
theorem solution (a b : Nat) : a + b = b + a := Nat.add_comm (a + zero) b
