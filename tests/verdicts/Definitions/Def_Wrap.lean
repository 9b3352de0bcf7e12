universe u v

structure Wrap (α : Type u) where
  value : α

def Wrap.map {α : Type u} {β : Type v} (f : α → β) (w : Wrap α) : Wrap β := ⟨f w.value⟩

def Carrier : Type := Wrap Nat

opaque hidden : Nat := 3
