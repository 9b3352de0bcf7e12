-- target: swap
-- expect: ACCEPTED
mutual
inductive Even : Nat → Prop | zero : Even 0 | succ {n} : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | succ {n} : Even n → Odd (n + 1)
end

inductive Rose (α : Type) | node (label : α) (children : List (Rose α))

mutual
def Rose.size {α} : Rose α → Nat | .node _ children => sizes children + 1
def sizes {α} : List (Rose α) → Nat | [] => 0 | t :: ts => t.size + sizes ts
end

theorem solution (a b : Nat) : a + b = b + a :=
  have : Even 2 ∧ (Rose.node a [.node b []]).size = 2 := ⟨.succ (.succ .zero), rfl⟩
  this.elim fun _ _ => Nat.add_comm a b
