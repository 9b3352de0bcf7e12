-- target: bounded_search
-- expect: ACCEPTED
-- proof_type: disprove
namespace Unclosed

theorem _root_.solution : ∃ (n : Nat) (f : Nat → Nat), f n ≠ 0 ∧ n ≥ 3 ∧ ∀ m < n, f m < f n :=
  ⟨3, id, by decide⟩ -- no line break follows