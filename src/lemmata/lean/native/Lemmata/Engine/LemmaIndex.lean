module

public import Lean.Environment
import all Lean.Meta.Tactic.LibrarySearch
import all Lean.Meta.Tactic.Rewrites

/-!
The indexes that `exact?` and `rw?` search. Lean builds each at its first use in a process. Here a host
builds it, and each fork adds the modules that it grafts.
-/

namespace Lemmata
open Lean Meta LazyDiscrTree

structure Index (α : Type) where
  tree : IO.Ref (Option (LazyDiscrTree α))
  entriesOf : Name → AsyncConstantInfo → MetaM (Array (InitEntry α))
  /-- Takes out the entries that match too much. -/
  prune : LazyDiscrTree α → MetaM (LazyDiscrTree α)

def lemmas : Index (Name × LibrarySearch.DeclMod) where
  tree := LibrarySearch.ext
  entriesOf := LibrarySearch.addImport
  prune tree := do
    let (general, tree) ← extractKeys tree LibrarySearch.droppedKeys
    LibrarySearch.starLemmasExt.modify fun known => some (known.getD #[] ++ general)
    return tree

def rewrites : Index (Name × Rewrites.RwDirection) where
  tree := Rewrites.ext
  entriesOf := Rewrites.addImport
  prune tree := dropKeys tree Rewrites.droppedKeys

/-- A node sorts its entries when a search first comes by, which for a large one every fork would do again. -/
def sortLargeNodes {α} : MatchM α Unit := do
  let mut index := 1
  while index < (← get).size do
    if (← get)[index]!.pending.size > 200 then discard (evalNode index)
    index := index + 1

unsafe def Index.build {α} (index : Index α) : MetaM Unit := do
  let tree ← index.prune (← createImportedDiscrTree (← readThe Core.Context) (← getChildNgen) (← getEnv) index.entriesOf 6500)
  index.tree.set (some (← Runtime.markPersistent (← runMatch tree sortLargeNodes).2))

/-- Adds the modules from `start` on, if the index has been built. -/
def Index.extend {α} (index : Index α) (start : Nat) : MetaM Unit := do
  let some ⟨tries, roots⟩ ← index.tree.swap none | return
  let env ← getEnv
  let new ← createImportedEnvironmentSeq (← readThe Core.Context) (← getChildNgen) env index.entriesOf start env.header.moduleData.size
  let mut (tries, roots) := (tries, roots)
  for (key, place) in new.tree.roots do
    unless roots.contains key do
      roots := roots.insert key tries.size
      tries := tries.push {}
    tries := tries.modify roots[key]! fun node => new.tree.tries[place]!.foldl Trie.pushPending node
  index.tree.set (some (← index.prune { tries, roots }))

def runOn (env : Environment) (generator : Name) (act : MetaM Unit) : IO Unit :=
  discard <| act.run'.toIO { fileName := "", fileMap := default, maxHeartbeats := 0 } { env, ngen := { namePrefix := generator } }

public unsafe def buildIndexes (env : Environment) (names : Array String) : IO Unit := runOn env `_index do
  if names.contains "lemmas" then lemmas.build
  if names.contains "rewrites" then rewrites.build

public def extendIndexes (env : Environment) (start : Nat) : IO Unit := do
  if start < env.header.moduleData.size then runOn env `_graft do lemmas.extend start; rewrites.extend start

end Lemmata
