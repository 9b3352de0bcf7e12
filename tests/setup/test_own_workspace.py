from tests.support import REPOSITORY


def test_the_repositorys_own_lock_matches_what_lean_makes_of_its_files(new_space):
    space = new_space()
    space.copy(REPOSITORY, "Definitions", "Theorems")
    for name in ("lakefile.toml", "lean-toolchain", "lemmata.toml", "lemmata.lock"):
        space.write(name, (REPOSITORY / name).read_bytes())
    assert len(space.json("sync")["registered"]) == 18
    assert (space.root / "lemmata.lock").read_bytes() == (REPOSITORY / "lemmata.lock").read_bytes()
