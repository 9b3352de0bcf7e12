import Orchard.Copying

def one : Nat := 1
def one_copy : Nat := 2 - 1

/-- It is positive. -/
@[copied]
theorem one_pos (n : Nat) : 0 < n + one := sorry

@[copied] theorem one_ne (n : Nat) : n + one ≠ 0 := Nat.ne_of_gt (one_pos n)

theorem uses_copy : 0 < 3 + one_copy := one_pos_copy 3

theorem one_le : 0 ≤ one := Nat.zero_le _
attribute [copied] one_le
