"""The version, and the bounds on dependencies, agree with what the changelog says and what the tests run with."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from lemmata import __version__
from tests.docs.manual import headings
from tests.support import REPOSITORY, cli

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
FOR_USERS = [Requirement(line) for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dojo"]]
PINS = [line.split("==") for line in (REPOSITORY / "constraints.txt").read_text().splitlines() if "==" in line]
TESTED = {canonicalize_name(name): Version(version) for name, version in PINS}


def next_breaking(version):
    return Version(f"{version.major + 1}" if version.major else f"0.{version.minor + 1}")


def imported_packages():
    nodes = [node for file in REPOSITORY.glob("src/**/*.py") for node in ast.walk(ast.parse(file.read_text()))]
    modules = [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"lemmata"}


def test_the_version_is_the_changelog_s_newest(tmp_path):
    versions = [Version(heading) for heading in headings(REPOSITORY / "CHANGELOG.md") if heading[0].isdigit()]
    assert versions == sorted(set(versions), reverse=True)
    assert cli("--version", cwd=tmp_path).stdout == f"lemmata {versions[0]}\n" == f"lemmata {__version__}\n"


@pytest.mark.parametrize("requirement", FOR_USERS, ids=lambda requirement: requirement.name)
def test_a_dependency_runs_from_the_tested_version_to_the_next_breaking_one(requirement):
    tested = TESTED[canonicalize_name(requirement.name)]
    bounds = {bound.operator: Version(bound.version) for bound in requirement.specifier}
    assert bounds.keys() == {">=", "<"}
    assert bounds[">="] == tested < bounds["<"] <= next_breaking(tested)


def test_whatever_the_source_imports_has_bounds_of_its_own():
    bounded = {canonicalize_name(requirement.name) for requirement in FOR_USERS}
    installed = packages_distributions()
    # One that is not installed is for another version of Python.
    providers = [installed[package] for package in imported_packages() if package in installed]
    assert providers
    assert [names for names in providers if bounded.isdisjoint(map(canonicalize_name, names))] == []
