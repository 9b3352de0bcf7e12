import Definitions.Def_Double -- for `Pointed`

theorem solution (α : Type) [first : Pointed α] [Pointed α] (h : ∀ x y : α, x = y) :
    first.point = Pointed.point ∧ True := by
  refine ⟨?_, trivial⟩
  sorry

-- statement: (α : Type) [first : Pointed α] [inst : Pointed α] (h : ∀ (x y : α), @Eq α x y) : @Eq α (@Pointed.point α first) (@Pointed.point α inst)
