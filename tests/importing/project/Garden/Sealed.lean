module

@[expose] public section

structure Plot where
  width : Nat
  depth : Nat

def Plot.area (p : Plot) : Nat := p.width * p.depth

@[ext] theorem Plot.same {p q : Plot} (w : p.width = q.width) (d : p.depth = q.depth) : p = q := by
  cases p; cases q; simp_all

end

theorem hidden (p : Plot) : p.area = p.depth * p.width := Nat.mul_comm ..

public theorem Plot.area_swap (p : Plot) : p.area = (Plot.mk p.depth p.width).area := hidden p

public theorem Plot.width_eq {p q : Plot} (h : p = q) : p.width = q.width := (Plot.same_iff.mp h).1
