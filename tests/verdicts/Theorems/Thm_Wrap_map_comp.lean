import Definitions.Def_Wrap

theorem Wrap.map_comp.{u, v, w} {α : Type u} {β : Type v} {γ : Type w} (f : α → β) (g : β → γ) (x : Wrap α) :
    (x.map f).map g = x.map (g ∘ f) := by sorry
