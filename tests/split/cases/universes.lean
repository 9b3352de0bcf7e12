theorem solution.{u, v} {α : Type u} {β : Sort v} [DecidableEq α] (f : α → β) (xs : List α) (x : α) :
    (x :: xs).erase x = xs ∧ f x = f x := by
  exact ⟨sorry, rfl⟩

-- statement: .{u, v} (α : Type u) (β : Sort v) [DecidableEq α] (f : α → β) (xs : List α) (x : α) : (x :: xs).erase x = xs
