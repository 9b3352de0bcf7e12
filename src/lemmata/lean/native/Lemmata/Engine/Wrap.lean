import Lean

/-! Untrusted: puts code of ours around one of Lean's own tactics. -/

namespace Lemmata
open Lean Elab Tactic

/-- For an initializer. A second elaborator beside Lean's would not do: where one fails, Lean runs the next. -/
def wrapTactic (kind : SyntaxNodeKind) (wrap : Tactic → Tactic) : IO Unit :=
  tacticElabAttribute.tableRef.modify fun table =>
    SMap.insert table kind ((table.findD kind []).map fun entry => { entry with value := wrap entry.value })

end Lemmata
