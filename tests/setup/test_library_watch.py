import time

import pytest

from lemmata.files import stamp
from lemmata.lean import library_watch
from lemmata.lean.library_watch import Watch


def watched(root, names):
    watch = Watch(root)
    for name in names:
        watch.add(str(root / name), stamp(root / name))
    return watch


@pytest.mark.parametrize("name", ["lakefile.toml", "Base/Sums.lean"])
def test_an_edit_is_seen_at_once_beside_a_large_dependency(tmp_path, name):
    watch = watched(tmp_path, [name, *(f".lake/packages/big/File{n}.lean" for n in range(10_000))])
    assert not watch.has_changed()
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    assert watch.has_changed()


def test_an_edit_is_seen_at_once_on_a_busy_machine(tmp_path, monkeypatch):
    watch = watched(tmp_path, ["lakefile.toml"])
    monkeypatch.setattr(library_watch, "stamp", lambda path: time.sleep(0.1) or stamp(path))
    assert not watch.has_changed()
    (tmp_path / "lakefile.toml").touch()
    assert watch.has_changed()
