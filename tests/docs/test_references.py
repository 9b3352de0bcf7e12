"""What the pages point to exists: other pages, their headings, files of the repository, and Python names."""

import ast
import re
from importlib import import_module
from urllib.parse import urlsplit

import pytest

from tests.docs.manual import PAGES, TUTORIAL, anchors, blocks, inline
from tests.support import REPOSITORY

SOURCE = REPOSITORY / "src/lemmata"
NATIVE = SOURCE / "lean/native/Lemmata"
# The pages give a path from one of these folders, at times without its suffix.
BASES = [REPOSITORY, SOURCE, NATIVE]
OUR_FOLDERS = {"src", "tests", "benchmarks", "docs", "examples", ".ci", ".github"} | {
    path.name for base in (SOURCE, NATIVE) for path in base.iterdir() if path.is_dir()
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def links(page):
    addresses = [token.attrs["href"] for token in inline(page, "link_open")]
    addresses += [token.attrs["src"] for token in inline(page, "image")]
    return [link for link in map(urlsplit, addresses) if not link.scheme]


def target(page, link):
    return (page.parent / link.path).resolve() if link.path else page


def leads_somewhere(page, link):
    file = target(page, link)
    return file.exists() and (not link.fragment or link.fragment in anchors(file))


def source_paths(page):
    spans = [token.content for token in inline(page, "code_inline")]
    return [span for span in spans if re.fullmatch(r"[\w.]+/[\w./*-]*", span) and span.split("/")[0] in OUR_FOLDERS]


def exists(path):
    return any(any(base.glob(path + suffix)) for base in BASES for suffix in ("", ".py", ".lean"))


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [link.geturl() for link in links(page) if not leads_somewhere(page, link)] == []


@each_page
def test_source_paths_exist(page):
    assert [path for path in source_paths(page) if not exists(path)] == []


def test_the_python_examples_import_names_that_exist():
    nodes = [node for page in PAGES for block in blocks(page, "python") for node in ast.parse(block).body]
    # The tests of LeanDojo cover that module, which needs an extra.
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module != "lemmata.dojo"]
    assert imports
    for node in imports:
        assert [name.name for name in node.names if not hasattr(import_module(node.module), name.name)] == []


def test_the_readme_links_to_every_page():
    readme = REPOSITORY / "README.md"
    assert set(PAGES) - {target(readme, link) for link in links(readme)} == {readme}


def test_the_readme_s_sketch_is_the_tutorial_s():
    shown = blocks(REPOSITORY / "README.md", "lean", "console")
    assert shown and set(shown) <= set(blocks(TUTORIAL, "lean", "console"))


def test_the_map_has_every_package():
    packages = [*SOURCE.glob("*/__init__.py"), *SOURCE.glob("service/*/__init__.py")]
    expected = {f"{file.parent.relative_to(SOURCE)}/" for file in packages}
    assert expected - set(source_paths(REPOSITORY / "CONTRIBUTING.md")) == set()
