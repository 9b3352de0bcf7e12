"""Which Lean is used. Where only its version matters, a script that prints one stands in for it."""

import pytest

from lemmata.errors import BadInput, LemmataError
from lemmata.lean import toolchain
from tests.support import lean

PINNED, NEWER = f"{toolchain.SERIES}.2", f"{toolchain.SERIES}.10"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A machine with no Lean and none on offer, and a way to put one in each place where a user may have it."""
    for name, folder in {"ELAN_HOME": "elan", "PATH": "path/bin", "XDG_CACHE_HOME": "cache"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv("LEMMATA_LEAN_PREFIX", str(tmp_path / "prefix"))
    toolchain.cache_folder().mkdir(parents=True)
    (toolchain.cache_folder() / "conda-versions").touch()

    def put(place, version, labelled=None):
        elan = f"elan/toolchains/leanprover--lean4---v{labelled or version}"
        program = tmp_path / (elan if place == "elan" else place) / "bin/lean"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho 'Lean (version {version}, x86_64-linux-gnu, commit abc, Release)'\n")
        program.chmod(0o755)
        return program.parents[1]

    return put


def test_the_prefix_comes_before_elan_and_elan_before_the_path(install):
    for place in ("path", "elan", "prefix"):
        prefix = install(place, PINNED)
        assert toolchain.obtain(PINNED).prefix == prefix


def test_a_lean_of_another_version_is_passed_over(install):
    install("prefix", NEWER)
    install("elan", NEWER, labelled=PINNED)
    prefix = install("path", PINNED)
    assert toolchain.obtain(PINNED).prefix == prefix


def test_no_other_version_stands_in_for_a_missing_one(install):
    for place in ("path", "elan", "prefix"):
        install(place, NEWER)
    with pytest.raises(LemmataError, match=rf"pins Lean {PINNED}.*LEMMATA_LEAN_PREFIX"):
        toolchain.obtain(PINNED)


def test_elans_proxy_on_the_path_is_not_taken_for_a_toolchain(install):
    (install("path", PINNED) / "bin/elan").touch()
    assert toolchain.installed(PINNED) is None


def test_a_new_workspace_gets_the_newest_supported_release(install):
    install("prefix", PINNED)
    install("elan", f"{toolchain.SERIES}.11-rc1")
    install("path", "4.99.0")
    assert toolchain.newest_version() == PINNED
    (toolchain.cache_folder() / "conda-versions").write_text(f"{NEWER} 4.99.0")
    assert toolchain.newest_version() == NEWER


@pytest.mark.parametrize("pin", ["leanprover/lean4:v4.33.1\n", "\ufeffleanprover/lean4:4.33.1\r\n", "v4.33.1"])
def test_a_pin_is_read_in_the_forms_that_elan_takes(tmp_path, pin):
    (tmp_path / "lean-toolchain").write_bytes(pin.encode())
    assert toolchain.pinned_version(tmp_path) == "4.33.1"


@pytest.mark.parametrize("pin", ["leanprover/lean4:v4.30.0", "leanprover/lean4:v4.33.0-rc1", "fork/lean4:v4.33.0", ""])
def test_an_unsupported_pin_is_refused_with_the_versions_that_are_supported(tmp_path, pin):
    (tmp_path / "lean-toolchain").write_text(pin)
    with pytest.raises(BadInput, match=rf"Lean {toolchain.SERIES}\.x"):
        toolchain.pinned_version(tmp_path)


def test_a_running_server_follows_the_pin_and_doctor_says_what_is_wrong_with_it(space):
    space.state(goal="True")
    findings = [finding for finding in space.client.doctor().findings if finding.subject == "lean"]
    assert str(lean().prefix) in findings[0].text
    warnings = [finding.text for finding in findings if finding.level == "warning"]
    assert any("4.33.1 fixed kernel soundness bugs" in text for text in warnings) == (lean().version == "4.33.0")

    space.write("lean-toolchain", "leanprover/lean4:v4.30.0\n")
    verdict = space.prove("goal", "trivial")
    assert (verdict.status, verdict.reason, verdict.retryable) == ("ERROR", "environment", True)
    assert "v4.30.0" in verdict.error_message
    assert space.json("doctor", code=1)["ok"] is False
    assert "v4.30.0" in space.json("init", code=2)["error"]
