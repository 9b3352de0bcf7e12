theorem bounded_search (f : Nat → Nat) (n : Nat) (h : n ≥ 3) : f n = 0 ∨ ∃ m, m < n ∧ f n ≤ f m := by sorry
