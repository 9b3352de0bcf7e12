-- target: all_equal
-- expect: ACCEPTED
-- proof_type: disprove
module

public theorem solution : ∃ (α : Type) (a b : α), b ≠ a := ⟨Nat, 0, 1, by decide⟩
