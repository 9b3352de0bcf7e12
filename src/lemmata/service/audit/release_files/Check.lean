import Lemmata.Release

/-! Replays `terms/` in the kernel, against the statement that `Challenge` imports. -/

#eval Lemmata.checkRelease $module_text $name_text
