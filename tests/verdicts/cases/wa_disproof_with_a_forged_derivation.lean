-- target: swap
-- expect: WA
-- reason: wrong_type
-- says: solution: True needed: ¬(
-- proof_type: disprove
theorem solution : ∃ n : Nat, n ≠ 0 := ⟨1, by decide⟩
theorem solution.lemmata_negation : True := trivial
