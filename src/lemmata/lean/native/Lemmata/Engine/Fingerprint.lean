import Lean.Meta.Transform
import Lemmata.Engine.Commands
import Lemmata.Engine.Split.Print

/-!
Untrusted: a hash of what a constant means, by which `lemmata import` compares a statement with its
original. A constant of the library counts by name, and any other by content, since moving it to
another file can change its name. Proofs, and the names of binders and universes, do not count.
A definition that holds a `sorry` counts by name and type, as the opaque constant that replaces it does.
-/

namespace Lemmata.Fingerprint
open Lean Meta

structure State where
  /-- It counts by content, wherever it is from. -/
  root : Name
  constants : Std.HashMap Name UInt64 := {}
  terms : ExprStructMap UInt64 := {}

abbrev M := ReaderT Setup (StateRefT State MetaM)

def mix (parts : List UInt64) : UInt64 := parts.foldl mixHash 7

def ofLevel (level : Level) : UInt64 := hash (toString level.normalize)

/-- Lean reuses a helper such as `match_1` wherever it finds one, so the library's count by content too. -/
def countsByName (info : ConstantInfo) : M Bool := do
  let env ← getEnv
  if info.name == (← get).root then return false
  let some module := env.getModuleIdxFor? info.name >>= (env.header.modules[·]?) | return false
  return !(← read).registered.contains module.module && !(privateToUserName info.name).isInternalDetail

/-- The message of a panic goes too, since it gives a place in a file. -/
def withoutProofs (e : Expr) : MetaM Expr :=
  transform e (pre := fun e => do
    if e.isAppOfArity ``panicWithPosWithDecl 7 then return .done (.lit (.strVal "panic"))
    if e.isAppOfArity ``mkPanicMessageWithDecl 5 then return .done (.lit (.strVal "panic"))
    return if ← isProof e then .done (.lit (.strVal "proof")) else .continue)

/-- Whether a constant holds a `sorry`, itself or in a helper that is named after it. -/
partial def isUnfinished (env : Environment) (name : Name) (seen : List Name := []) : Bool :=
  let owner := privateToUserName (seen.getLastD name)
  (env.find? name).any fun info => info.getUsedConstantsAsSet.any fun used =>
    used == ``sorryAx || used != name && !seen.contains used && owner.isPrefixOf (privateToUserName used)
      && ((privateToUserName used).isInternalDetail) && isUnfinished env used (name :: seen)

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
  let terms ← modifyGet fun s => (s.terms, { s with constants := s.constants.insert name label, terms := {} })
  let content ← match info with
    | .thmInfo _ | .axiomInfo _ => pure []
    | .defnInfo d =>
      if d.safety == .safe && !isUnfinished (← getEnv) name then pure [← ofPart info d.value] else pure [label]
    | .inductInfo i => i.ctors.mapM fun c => do ofPart info (← getConstInfo c).type
    | _ => pure [label]
  let result := mix ((← ofPart info info.type) :: content)
  modify fun s => { s with constants := s.constants.insert name result, terms }
  return result

end

structure Wording extends Split.Wording where
  /-- Of the type that the text gives, which is the original's up to definitional equality. -/
  fingerprint : String
  deriving ToJson

/-- What to write after a theorem's name and universes, so that it gets the type of `name`. -/
def wordingOf? (name : Name) (setup : Setup) : MetaM (Option Wording) := do
  let (env, info) := (← getEnv, ← getConstInfo name)
  let plain ← Split.inlined env (fun c => (privateToUserName c.name).isInternalDetail) info.type
  let root := (privateToUserName name).appendAfter "'₀"
  let some { preface, signature } ← Split.wordingOf? info.type plain { env, opts := {}, name := root } | return none
  let signature := if signature.startsWith ".{" then "}".intercalate (signature.splitOn "}").tail else signature
  let universes := if info.levelParams.isEmpty then "" else ".{" ++ ", ".intercalate (info.levelParams.map toString) ++ "}"
  let input := Parser.mkInputContext s!"{preface}theorem {root}{universes}{signature} := sorry" ""
  let read := (← Elab.IO.processCommands input {} (Elab.Command.mkState env {} (Elab.async.set {} false))).commandState
  if read.messages.hasErrors then return none
  let fingerprint ← withEnv read.env <| (ofConstant root setup).run' { root }
  return some { preface, signature, fingerprint := toString fingerprint }

end Fingerprint

open Lean in
/--
The file's first error, a hash for each of `names` that it declares or imports, and a wording of each of `worded`.
In the hash of one that is `shallow`, the constants that it uses count by name.
-/
def fingerprints (file : Opened) (names shallow worded : Array String) : IO Json := do
  let (log, env) ← foldCommands file ({} : MessageLog) fun log step => pure (log ++ step.after.messages)
  let context : Core.Context := { fileName := "", fileMap := default, maxHeartbeats := 0, maxRecDepth := 100000 }
  let hashes ← (names.filter (env.contains ·.toName)).filterMapM fun name => do
    -- Afresh for each, so that a hash does not depend on what else was asked.
    let setup := if shallow.contains name then { file.setup with registered := {} } else file.setup
    let result ← ((Fingerprint.ofConstant name.toName setup).run' { root := name.toName }).run'.toIO context { env } |>.toBaseIO
    return result.toOption.map fun (value, _) => (name, toJson (toString value))
  let wordings ← (worded.filter (env.contains ·.toName)).filterMapM fun name => do
    let (wording?, _) ← (tryCatchRuntimeEx (Fingerprint.wordingOf? name.toName file.setup) fun _ => pure none).run'.toIO
      { fileName := "", fileMap := default } { env }
    return wording?.map fun wording => (name, toJson wording)
  return json% { error: $(← firstError log), hashes: $(Json.mkObj hashes.toList), wordings: $(Json.mkObj wordings.toList) }

end Lemmata
