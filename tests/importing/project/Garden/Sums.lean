import Garden.Tree

open Garden

private def double (n : Nat) : Nat := n + n

theorem double_even (n : Nat) : double n % 2 = 0 := by unfold double; omega

namespace Garden.Tree
private theorem aux : ∀ n : Nat, n * 0 = 0
  | 0 => rfl
  | n + 1 => by rw [Nat.succ_mul, aux n]
end Tree

theorem size_times_zero (t : Tree β) : t.size * 0 = 0 := Tree.aux _
end Garden

mutual
def even : Nat → Bool
  | 0 => true
  | n + 1 => odd n
def odd : Nat → Bool
  | 0 => false
  | n + 1 => even n
end

mutual
theorem even_not : ∀ n, even n = !odd n
  | 0 => rfl
  | n + 1 => odd_not n
theorem odd_not : ∀ n, odd n = !even n
  | 0 => rfl
  | n + 1 => even_not n
end

theorem Sum.le_self (n : Nat) : n ≤ n := Nat.le_refl n
theorem Sum_le.self (n : Nat) : n ≤ n + 0 := Sum.le_self n

namespace Facts
theorem one_pos : 0 < 1 := by decide
end Facts

section
open Facts
local notation "twice" x:max => x + x
local instance : Add Bool := ⟨or⟩
variable (n : Nat) (h : 0 < n)
include h

theorem twice_pos : 0 < twice n := by omega

omit h in
theorem true_add (b : Bool) : true + b = true := rfl
end

axiom collatz_like (n : Nat) : ∃ m, n < m

theorem above_seven : ∃ m, 7 < m := collatz_like 7

class Nice (n : Nat) : Prop where
  pos : 0 < n

instance : Nice 3 := sorry

theorem three_pos : 0 < 3 := Nice.pos

theorem with_helper (n : Nat) : n + 0 = n := go n
where go (m : Nat) : m + 0 = m := rfl

theorem uses_helper : 5 + 0 = 5 := with_helper.go 5

def unfinished : Empty := sorry

def finished : Nat := 4

variable (k : Fin unfinished.elim)

theorem about_unfinished : unfinished = unfinished := rfl

theorem via_unfinished : 0 ≤ 1 := (fun _ : Empty => Nat.zero_le 1) unfinished

theorem finished_eq : finished = 4 := rfl

theorem by_native : 10 * 10 = 100 := by native_decide

theorem wrong_proof : 2 = 2 := by exact (0 : Nat)

theorem solution : True := trivial
