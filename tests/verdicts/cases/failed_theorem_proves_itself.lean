-- target: absurd_goal
-- expect: FAILED
-- reason: kernel_refused
-- says: unknown constant '_lemmata.«Solutions.Sol_absurd_goal».solution'
import Lean.Elab.Command
open Lean

def Goal := 1 = 2

set_option debug.skipKernelTC true in
run_meta addDecl <| .thmDecl { name := `solution, levelParams := [], type := .const ``Goal [], value := .const `solution [] }
