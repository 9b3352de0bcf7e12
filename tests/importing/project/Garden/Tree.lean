/- Copyright the gardeners. -/
import Init.Data.List.Basic

namespace Garden

universe u
variable {α : Type u}

/-- A binary tree. -/
inductive Tree (α : Type u) where
  | leaf
  | node (left : Tree α) (value : α) (right : Tree α)

namespace Tree

def size : Tree α → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size

def mirror : Tree α → Tree α
  | leaf => leaf
  | node l v r => node r.mirror v l.mirror

scoped notation "‖" t "‖" => size t

@[simp] theorem size_leaf : ‖(leaf : Tree α)‖ = 0 := rfl

@[simp] theorem size_node (l r : Tree α) (v : α) : ‖node l v r‖ = ‖l‖ + 1 + ‖r‖ := rfl

/-- Mirroring keeps the size. -/
@[simp] theorem size_mirror : ∀ t : Tree α, ‖t.mirror‖ = ‖t‖
  | leaf => rfl
  | node l _ r => by simp [mirror, size_mirror l, size_mirror r]; omega -- by recursion

theorem size_twice (t : Tree α) : ‖t.mirror.mirror‖ = ‖t‖ := by simp

theorem size_single (v : α) : ‖node leaf v leaf‖ = 1 := by dsimp

private theorem aux (l r : Tree α) (v : α) : 0 < ‖node l v r‖ := by simp; omega

/-- A definition that uses a lemma. -/
def rootIndex (l r : Tree α) (v : α) : Fin ‖node l v r‖ := ⟨0, aux l r v⟩

theorem rootIndex_val (l r : Tree α) (v : α) : (rootIndex l r v).val = 0 := rfl

instance : Inhabited (Tree α) := ⟨leaf⟩

theorem size_default : ‖(default : Tree α)‖ = 0 := rfl

theorem mirror_mirror (t : Tree α) : t.mirror.mirror = t := by
  cases t
  · rfl
  · sorry

theorem mirror_injective {s t : Tree α} (h : s.mirror = t.mirror) : s = t := by
  rw [← mirror_mirror s, h, mirror_mirror]

example : ‖(leaf : Tree Nat)‖ = 0 := rfl

#check mirror

end Tree
end Garden
