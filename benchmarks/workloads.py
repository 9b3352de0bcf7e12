"""The commands that run Lean, each on an input of a given size."""

import subprocess

from benchmarks import material
from benchmarks.harness import LEMMATA


def _watch(watch, number):
    bench = watch.bench
    with subprocess.Popen([LEMMATA, "watch"], cwd=bench.root, stdout=subprocess.PIPE, text=True) as watcher:

        def wait_for(word):
            assert any(word in line for line in watcher.stdout)

        try:
            wait_for("Watching")
            with watch.timing("command", "watch (from a save to its verdict)"):
                bench.write(f"Solutions/Sol_t{number}.lean", "".join(material.proof(number, [])))
                wait_for(".lean  recorded")
        finally:
            watcher.terminate()


def _ordinary_file(count):
    """Each theorem uses a definition, and the theorem before it."""
    steps = (f"theorem step{n} : base ≤ base + {n} := Nat.le_succ_of_le step{n - 1}\n" for n in range(1, count))
    return "def base := 7\ntheorem step0 : base ≤ base + 0 := Nat.le_refl _\n" + "".join(steps)


def run(watch, count):
    bench, elsewhere = watch.bench, watch.bench.workspace.state / "exported"
    lemma, watched, holed = material.state(bench, 3)
    bench.sync()
    numbers = material.state(bench, count)
    watch.command("add", *(f"Theorems/Thm_t{n}.lean" for n in numbers))
    # The audit builds with Lake, and has a suite of its own. It gets a tenth of the proofs.
    audited = numbers[: 1 + count // 10]
    for n in numbers:
        uses = [lemma, *audited[1:]] if n == audited[0] else [lemma]
        bench.write(f"Solutions/Sol_t{n}.lean", "".join(material.proof(n, uses)))
    bench.write(f"Solutions/Sol_t{lemma}.lean", "".join(material.proof(lemma, [])))
    watch.command("sync (new proofs)")
    watch.command("sync (the same again)")
    _watch(watch, watched)
    bench.start_git()
    bench.cli("snapshot")
    watch.command("export --format leandojo", "--output", elsewhere)
    watch.command("release (of a tenth)", f"t{audited[0]}", elsewhere.with_name("released"))
    watch.command("audit (the same again)", f"t{audited[0]}")
    lakefile = bench.root / "lakefile.toml"
    lakefile.write_text(lakefile.read_text().replace("autoImplicit = false", "autoImplicit = false, maxRecDepth = 600"))
    watch.command("recheck (after a change of options)")
    corrected = bench.write("corrected.lean", f"theorem t{lemma} {material.claim(lemma + 1)} := by sorry\n")
    watch.command("restate (a lemma of every proof)", f"t{lemma}", corrected)
    watch.command("split", f"t{holed}", bench.write("holes.lean", material.with_holes(holed, range(count))))
    watch.command("import", bench.write("Ordinary.lean", _ordinary_file(count)))
