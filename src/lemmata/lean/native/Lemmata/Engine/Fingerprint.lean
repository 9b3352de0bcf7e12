import Lean.Meta.Transform
import Lemmata.Engine.Commands

/-!
Untrusted: a hash of what a constant means, by which `lemmata import` compares a statement with its
original. A constant of the library counts by name, and any other by content, since moving it to
another file can change its name. Proofs, and the names of binders and universes, do not count.
-/

namespace Lemmata.Fingerprint
open Lean Meta

structure State where
  constants : Std.HashMap Name UInt64 := {}
  terms : ExprStructMap UInt64 := {}

abbrev M := ReaderT Setup (StateRefT State MetaM)

def mix (parts : List UInt64) : UInt64 := parts.foldl mixHash 7

def ofLevel (level : Level) : UInt64 := hash (toString level.normalize)

/-- Lean reuses a helper such as `match_1` wherever it finds one, so the library's count by content too. -/
def countsByName (info : ConstantInfo) : M Bool := do
  let env ← getEnv
  let some module := env.getModuleIdxFor? info.name >>= (env.header.modules[·]?) | return false
  return !(← read).registered.contains module.module && !(privateToUserName info.name).isInternalDetail

def withoutProofs (e : Expr) : MetaM Expr :=
  transform e (pre := fun e => return if ← isProof e then .done (.lit (.strVal "proof")) else .continue)

mutual

partial def ofTerm (e : Expr) : M UInt64 := do
  if let some known := (← get).terms[ExprStructEq.mk e]? then return known
  let result ← match e with
    | .const name levels => pure (mix ((← ofConstant name) :: levels.map ofLevel))
    | .sort level => pure (ofLevel level)
    | .app f a => pure (mix [1, ← ofTerm f, ← ofTerm a])
    | .lam _ t b _ => pure (mix [2, ← ofTerm t, ← ofTerm b])
    | .forallE _ t b info => pure (mix [3, hash info, ← ofTerm t, ← ofTerm b])
    | .letE _ t v b _ => pure (mix [4, ← ofTerm t, ← ofTerm v, ← ofTerm b])
    | .proj _ i s => pure (mix [5, hash i, ← ofTerm s])
    | .mdata _ inner => ofTerm inner
    | _ => pure (hash (toString e))
  modify fun s => { s with terms := s.terms.insert ⟨e⟩ result }
  return result

partial def ofPart (info : ConstantInfo) (e : Expr) : M UInt64 := do
  let levels := info.levelParams.mapIdx fun i _ => .param (.num `u i)
  ofTerm ((← withoutProofs e).instantiateLevelParams info.levelParams levels)

partial def ofConstant (name : Name) : M UInt64 := do
  if let some known := (← get).constants[name]? then return known
  let info ← getConstInfo name
  let label := hash (toString (privateToUserName name))
  if ← countsByName info then return label
  -- Its name stands for a type inside its own constructors. Terms seen meanwhile are not remembered.
  let terms ← modifyGet fun s => (s.terms, { constants := s.constants.insert name label, terms := {} })
  let content ← match info with
    | .thmInfo _ | .axiomInfo _ => pure []
    | .defnInfo d => if d.safety == .safe then pure [← ofPart info d.value] else pure [label]
    | .inductInfo i => i.ctors.mapM fun c => do ofPart info (← getConstInfo c).type
    | _ => pure [label]
  let result := mix ((← ofPart info info.type) :: content)
  modify fun s => { constants := s.constants.insert name result, terms }
  return result

end

end Fingerprint

open Lean in
/-- The file's first error, and a hash for each of `names` that it declares or imports. -/
def fingerprints (file : Opened) (names : Array String) : IO Json := do
  let (log, env) ← foldCommands file ({} : MessageLog) fun log step => pure (log ++ step.after.messages)
  let hashes ← (names.filter (env.contains ·.toName)).mapM fun name => do
    let context : Core.Context := { fileName := "", fileMap := default, maxHeartbeats := 0, maxRecDepth := 100000 }
    -- Afresh for each, so that a hash does not depend on what else was asked.
    let (value, _) ← ((Fingerprint.ofConstant name.toName file.setup).run' {}).run'.toIO context { env }
    return (name, toJson (toString value))
  return json% { error: $(← firstError log), hashes: $(Json.mkObj hashes.toList) }

end Lemmata
