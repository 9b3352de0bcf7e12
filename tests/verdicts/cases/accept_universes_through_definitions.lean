-- target: Wrap.map_comp
-- expect: ACCEPTED
import Definitions.Def_Wrap

theorem solution.{w, u, v} {α : Type v} {β : Type w} {γ : Type u} (f : α → β) (g : β → γ) (x : Wrap α) :
    (x.map f).map g = x.map (g ∘ f) := rfl
