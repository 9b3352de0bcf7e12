-- target: shuffle
-- expect: SKETCH_ACCEPTED
-- children: swap
import Theorems.Thm_swap

opaque boxed : PLift (∀ a b : Nat, a + b = b + a) := ⟨swap⟩

theorem solution (a b c : Nat) : a + b + c = c + (b + a) := by rw [boxed.down (a + b), boxed.down a]
