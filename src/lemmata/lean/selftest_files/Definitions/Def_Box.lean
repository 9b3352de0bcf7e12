module
public import Lib.Base
@[expose] public section
namespace Shape
structure Box where
  size : Nat
class Sized (α : Type) where
  size : α → Nat
instance : Sized Box := ⟨Box.size⟩
instance fromBox : Pick := ⟨1⟩
def depth : Nat → Nat
  | 0 => 0
  | n + 1 => depth n + 1
@[simp] theorem depth_eq (n : Nat) : depth n = n := by induction n <;> simp [depth, *]
scoped notation "box[" n "]" => Box.mk n
macro "finish" : tactic => `(tactic| omega)
private def hidden := 1
end Shape
export Shape (depth)
