-- target: small_squares
-- expect: ACCEPTED
-- proof_type: disprove
theorem solution : ∃ n : Nat, ¬ n * n < 50 := ⟨8, by decide⟩
