module

public import Std.Data.HashMap.Basic
import all Std.Data.DHashMap.Internal.Index

/-!
Changes tables that Lean would copy. An imported environment is shared, so adding one constant would
copy a table of all the others, and touch each. A fork has no other user of those tables, and
the kernel copies only the pages that are written. Call these before any second thread reads them.
-/

namespace Lemmata

@[extern c inline "(lean_array_set_core(#2, lean_unbox(#3), #4), lean_box(0))"]
opaque overwrite {α} (array : @& Array α) (index : @& Nat) (value : α) : BaseIO Unit

@[extern c inline "(lean_array_set_size(#2, lean_unbox(#3)), lean_box(0))"]
opaque resize {α} (array : @& Array α) (size : @& Nat) : BaseIO Unit

@[extern c inline "lean_box(lean_array_capacity(#2))"]
opaque capacity {α} (array : @& Array α) : BaseIO Nat

/-- A copy with room for `appendInPlace`. The room costs nothing until it is used. -/
public def withRoom {α} (array : Array α) : Array α := Array.emptyWithCapacity (array.size + 4096) ++ array

/-- `array` must be persistent. Without room for `items` it is copied after all. -/
@[noinline] public unsafe def appendInPlace {α} (array items : Array α) : BaseIO (Array α) := do
  let size := array.size
  if size + items.size > (← capacity array) then return ← Runtime.markPersistent (array ++ items)
  resize array (size + items.size)
  for item in items, index in size...* do overwrite array index (← Runtime.markPersistent item)
  return array

open Std.DHashMap.Internal in
/-- `map` must be persistent. It is never rehashed, since few entries are added to many. -/
@[noinline] public unsafe def insertInPlace {α β} [BEq α] [Hashable α] (map : Std.HashMap α β) (key : α) (value : β) :
    BaseIO (Std.HashMap α β) := do
  let ⟨size, buckets⟩ := map.inner.inner
  let index := (mkIdx buckets.size lcProof (hash key)).1.toNat
  let bucket := buckets[index]'lcProof
  let isNew := !bucket.contains key
  overwrite buckets index (← Runtime.markPersistent (if isNew then .cons key value bucket else bucket.replace key value))
  return ⟨⟨⟨if isNew then size + 1 else size, buckets⟩, lcProof⟩⟩

end Lemmata
