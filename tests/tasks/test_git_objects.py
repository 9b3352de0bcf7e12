"""Checking out a tree that anyone may have made."""

import base64
import os

import pytest

from lemmata import git_objects
from lemmata.client.workspace.task_files import Repository as Local
from lemmata.errors import BadInput, TooLarge
from lemmata.git_objects import FILE, FOLDER, LINK, PROGRAM, Object
from tests.support import git
from tests.tasks.helpers import Repository


class Objects(dict):
    def load(self, ids):
        return [(id, self[id]) for id in ids]

    def add(self, type, data):
        id = Object(type, data).id()
        self[id] = Object(type, data)
        return id

    def tree(self, *entries):
        """Each is a mode, a name, and the content of a file or the id of a tree."""
        ids = [it if mode == FOLDER else self.add("blob", it) for mode, _, it in entries]
        return self.add(
            "tree", b"".join(b"%s %s\0%s" % (*e[:2], bytes.fromhex(i)) for e, i in zip(entries, ids, strict=True))
        )


@pytest.mark.parametrize("format", ["sha1", "sha256"])
def test_a_checkout_has_the_committed_bytes_modes_and_links(tmp_path, format):
    repository, objects = Repository(tmp_path / "code", f"--object-format={format}"), Objects()
    (repository.folder / "link").symlink_to("a/b c.txt")
    (repository.folder / "run").touch(0o755)
    files = {"a/b c.txt": b"$Id$\n", "a.txt": b"\0\xff", "-rf": b"", os.fsdecode(b"\xe9\n"): b"odd"}
    commit = repository.commit(files | {".gitattributes": "*.txt export-ignore ident eol=crlf\n"})
    local = Local(repository.folder)
    for batch in local.batches({id: size for id, (_, size) in local.objects(commit).items()}):
        objects |= {each.id: Object(each.type, base64.b64decode(each.base64)) for each in batch}
    assert all(made.id(len(id)) == id for id, made in objects.items())
    git_objects.write_out(git_objects.tree_of(commit, objects.load), out := tmp_path / "out", objects.load)
    assert {name: (out / name).read_bytes() for name in files} == files
    assert os.readlink(out / "link") == "a/b c.txt"
    assert [os.access(out / name, os.X_OK) for name in ("run", "a.txt")] == [True, False]


def test_a_tree_made_from_files_is_the_one_that_git_makes(tmp_path):
    files, repository = {"a/b": b"1", "a.b": b"2", "a0": b"3", "a/c/d": b"4"}, Repository(tmp_path)
    repository.commit(files)
    *_, tree = git_objects.objects_for({name.encode(): (FILE, content) for name, content in files.items()})
    assert tree.id() == git(tmp_path, "rev-parse", "HEAD^{tree}").strip()


def refused(tmp_path, objects, tree, error=BadInput):
    with pytest.raises(error) as refusal:
        git_objects.write_out(tree, tmp_path / "out", objects.load)
    assert list(tmp_path.iterdir()) == []
    return str(refusal.value)


@pytest.mark.parametrize("name", [b"..", b".", b"", b"../x", b"a/b", b".git", b".GIT", b"n" * 256])
def test_a_name_that_is_no_file_s_is_refused(tmp_path, name):
    objects = Objects()
    assert "cannot be named" in refused(tmp_path, objects, objects.tree((PROGRAM, name, b"")))


@pytest.mark.parametrize("target", [b"/elsewhere", b"../..", b"../../x", b"here/../..", b"here/..", b"", b"a\0b"])
def test_a_link_that_may_lead_outside_is_refused(tmp_path, target):
    objects = Objects()
    inner = objects.tree((LINK, b"here", b".."), (LINK, b"out", target))
    assert "may lead outside" in refused(tmp_path, objects, objects.tree((FOLDER, b"inner", inner)))


def test_a_malformed_tree_is_refused(tmp_path):
    objects = Objects()
    inner = objects.tree((FILE, b"f", b""))
    twice = objects.tree((LINK, b"a", b"."), (FOLDER, b"a", inner))
    of_a_blob = objects.tree((FOLDER, b"a", objects.add("blob", b"")))
    cut, unended = objects.add("tree", objects[inner].data[:-1]), objects.add("tree", b"100644 f" + b"x" * 30)
    for tree in (twice, of_a_blob, cut, unended, objects.tree((b"104755", b"f", b""))):
        assert "well-formed" in refused(tmp_path, objects, tree)


@pytest.mark.parametrize("mode", [FILE, LINK])
@pytest.mark.parametrize("type", ["tree", "commit"])
def test_a_file_that_is_no_blob_is_refused(tmp_path, mode, type):
    objects = Objects()
    tree = objects.add("tree", b"%s f\0%s" % (mode, bytes.fromhex(objects.add(type, b"text"))))
    with pytest.raises(BadInput, match=f"listed as a file, and is a {type}"):
        git_objects.write_out(tree, tmp_path / "out", objects.load)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(("width", "depth", "limit"), [(10, 30, "50,000 files"), (1, 200, "folders deep")])
def test_a_few_objects_that_stand_for_too_much_are_refused(tmp_path, width, depth, limit):
    tree = (objects := Objects()).tree()
    for _ in range(depth):
        tree = objects.tree(*((FOLDER, b"%d" % n, tree) for n in range(width)))
    assert limit in refused(tmp_path, objects, tree, TooLarge)
