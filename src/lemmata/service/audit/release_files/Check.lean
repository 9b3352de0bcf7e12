$library_import
import Lemmata.Release

/-! Replays `terms/` in the kernel, against the statement that `Challenge` imports. -/

run_cmd Lemmata.checkRelease (← $library_environment) $module_text $name_text
