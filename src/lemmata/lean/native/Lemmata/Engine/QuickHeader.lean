module

public import Lean.Parser.Module
import all Lean.Environment

/-!
Lean's header parser makes a dummy environment each time, and with it every builtin table. That takes
longer than a short proof, so here the tables are made once.
-/

namespace Lemmata
open Lean

initialize readyMadeRef : IO.Ref (Array (EnvExtension EnvExtensionState)) ← IO.mkRef #[]

/-- No other thread may be making an environment. -/
public def parseHeaderQuickly (input : Parser.InputContext) :
    IO (TSyntax ``Parser.Module.header × Parser.ModuleParserState × MessageLog) := do
  let extensions ← EnvExtension.envExtensionsRef.get
  if (← readyMadeRef.get).size != extensions.size then
    readyMadeRef.set (← extensions.mapM fun extension => return { extension with mkInitial := pure (← extension.mkInitial) })
  EnvExtension.envExtensionsRef.set (← readyMadeRef.get)
  try Parser.parseHeader input finally EnvExtension.envExtensionsRef.set extensions

end Lemmata
