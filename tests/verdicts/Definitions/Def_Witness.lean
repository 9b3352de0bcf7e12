import Theorems.Thm_big_square

noncomputable def witness : Nat := Classical.choose big_square
