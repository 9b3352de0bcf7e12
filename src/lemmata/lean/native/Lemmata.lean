import Lemmata.Engine.Elaborate
import Lemmata.Engine.Fingerprint
import Lemmata.Engine.Outline
import Lemmata.Engine.Probe
import Lemmata.Engine.Split
import Lemmata.Engine.Tactics
import Lemmata.Header
import Lemmata.Judge.Compare
import Lemmata.Judge.Link
import Lemmata.Judge.Recover
import Lemmata.Judge.Register

/-!
The entry points that Python calls. A request and its reply are JSON; bulk data goes through files in
the current folder.
-/

namespace Lemmata
open Lean

initialize baseRef : IO.Ref (Option Base) ← IO.mkRef none
initialize openedRef : IO.Ref (Option Opened) ← IO.mkRef none

def field {α} [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

def judge {ρ α} [FromJson ρ] [ToJson α] (request : Json) (act : ρ → ByteArray → JudgeM α) : IO Json := do
  let some base ← baseRef.get | throw (IO.userError "the judge has no library")
  let stored := .ofArray (← field request "stored")
  let act := act (← IO.ofExcept (fromJson? request)) (← IO.FS.readBinFile "export")
  match ← act.run { library := base.env, stored } with
  | .ok result => return json% { result: $result }
  | .error fault => return json% { fault: $fault }

def takeOpened : IO Opened := do
  (← openedRef.swap none).getDM (throw (IO.userError "no file is open"))

unsafe def handle (request : Json) : IO Json := do
  match ← field request "op" with
  | "header" => readHeader (← IO.FS.readFile "source")
  | "open" =>
    let file ← openFile (← field request "setup") (← IO.FS.readFile "source") (← baseRef.get) (← field request "early")
    openedRef.set file
    return .null
  | "elaborate" => toJson <$> elaborate (← takeOpened) (← field request "keep")
  | "outline" => outline (← takeOpened)
  | "fingerprints" => fingerprints (← takeOpened) (← field request "names")
  | "tactics" => toJson <$> traceTactics (← takeOpened)
  | "split" => toJson <$> Split.split (← takeOpened) (← field request "name") (← field request "limit")
  | "probe" => toJson <$> Probe.probe (← takeOpened) (← field request "name") (← field request "milliseconds")
  | "rehearse" => (← baseRef.get).forM rehearse; return .null
  | "describe" => toJson <$> describeBuilt (← field request "setup") (← field request "isModule") (← baseRef.get)
  | "link" => judge request fun request _ => link request
  | "judge_proof" => judge request judgeProof
  | "judge_registration" => judge request judgeRegistration
  | "compare_meaning" => judge request Compare.compareMeaning
  | "recover_meaning" => judge request fun (_ : Json) => Compare.recoverMeaning
  | op => throw (IO.userError s!"unknown operation {op}")

def reply (act : Json → IO Json) (request : String) : BaseIO String := do
  match ← (do act (← IO.ofExcept (Json.parse request))).toBaseIO with
  | .ok value => return (json% { value: $value }).compress
  | .error e => return (json% { error: $(toString e) }).compress

/-- Prepares a process that workers are forked from. -/
@[export lemmata_start]
unsafe def start (request : String) : BaseIO String := reply (request := request) fun request => do
  searchPathRef.set (← field request "searchPath")
  (← field (α := Array System.FilePath) request "dynlibs").forM (loadDynlib ·)
  let modules : Array Name ← field request "imports"
  unless modules.isEmpty do
    let extensions ← field request "extensions"
    let base ← Base.import modules (← field request "plugins") extensions
    baseRef.set base
    if extensions then rehearse base
  return .null

/-- Serves a request in a worker, on a thread that has the stack which `lean` gives its own. -/
@[export lemmata_call]
unsafe def call (request : String) : BaseIO String := do
  IO.wait (← BaseIO.asTask (reply handle request) .dedicated)

end Lemmata
