-- target: small_squares
-- expect: WA
-- reason: wrong_type
-- says: 49 ≤ n * n needed: ¬(
-- proof_type: disprove
theorem solution : ∃ n : Nat, 49 ≤ n * n := ⟨7, by decide⟩
