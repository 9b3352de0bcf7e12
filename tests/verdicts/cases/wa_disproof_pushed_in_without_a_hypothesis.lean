-- target: bounded_search
-- expect: WA
-- reason: wrong_type
-- says: f m < f n needed: ¬(
-- proof_type: disprove
theorem solution : ∃ (f : Nat → Nat) (n : Nat), f n ≠ 0 ∧ ∀ m < n, f m < f n := ⟨id, 1, by decide⟩
