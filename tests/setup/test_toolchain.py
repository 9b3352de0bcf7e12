"""Which Lean is used, and where it comes from. A script that prints a version stands in for Lean."""

import io
import json
import os
import platform
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from lemmata.errors import BadInput, LemmataError
from lemmata.lean import conda, official, releases, toolchain
from tests.support import LEMMATA, lean

PINNED, NEWER, NIGHTLY = "4.33.2", "4.33.10", "nightly-2026-10-30"


def script(version):
    return f"#!/bin/sh\necho 'Lean (version {version}, x86_64-linux-gnu, commit abc, Release)'\n"


def put_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path.parents[1]


class Machine:
    """Has no Lean, and none on offer. A server of its own stands in for the site with the release archives."""

    def __init__(self, folder):
        self.folder, self.files, self.asked, self.bytes_missing = folder, {}, [], 0
        machine = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                machine.asked.append(self.path)
                content = machine.files.get(self.path, b"")
                self.send_response(200 if content else 404)
                self.send_header("Content-Length", str(len(content) + machine.bytes_missing))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()

    def install(self, place, version, labelled=None):
        elan = f"elan/toolchains/leanprover--lean4---v{labelled or version}"
        return put_program(self.folder / (elan if place == "elan" else place) / "bin/lean", script(version))

    def publish(self, version, ending="linux", folder=None, member="bin/lean"):
        name, buffer, content = f"lean-{version}-{ending}", io.BytesIO(), script(version).encode()
        with official.tarfile.open(fileobj=buffer, mode="w:zst") as archive:
            entry = official.tarfile.TarInfo(f"{name}/{member}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
        path = f"/leanprover/{folder or f'lean4/releases/download/v{version}'}/{name}.tar.zst"
        self.files[path] = buffer.getvalue()
        return path

    def offer_on_conda(self, versions):
        (toolchain.cache_folder() / "conda-versions").write_text(versions)

    def give_elan(self, body):
        """Off the PATH, where an editor puts it."""
        put_program(self.folder / "elan/bin/elan", f"#!{sys.executable}\nimport os, sys\n{body}\n")


def fake_conda_install(version, prefix):
    (put_program(prefix / "bin/lean", script(version)) / "conda-meta").mkdir()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    places = {"ELAN_HOME": "elan", "PATH": "path/bin", "XDG_CACHE_HOME": "cache", "LEMMATA_LEAN_PREFIX": "prefix"}
    for name, folder in places.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LEMMATA_LEAN_SOURCE")
    monkeypatch.setattr(official, "GITHUB", machine.url)
    monkeypatch.setattr(conda, "install", fake_conda_install)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    toolchain.cache_folder().mkdir(parents=True)
    machine.offer_on_conda("")
    yield machine
    machine.server.shutdown()
    machine.server.server_close()


def test_the_prefix_comes_before_elan_and_elan_before_the_path(machine):
    for place in ("path", "elan", "prefix"):
        prefix = machine.install(place, PINNED)
        assert toolchain.obtain(PINNED).prefix == prefix
    assert machine.asked == []


def test_a_lean_of_another_version_is_passed_over(machine):
    machine.install("prefix", NEWER)
    machine.install("elan", NEWER, labelled=PINNED)
    prefix = machine.install("path", PINNED)
    assert toolchain.obtain(PINNED).prefix == prefix


def test_no_other_version_stands_in_for_a_missing_one_and_each_source_says_why_it_failed(machine):
    for place in ("path", "elan", "prefix"):
        machine.install(place, NEWER)
    with pytest.raises(LemmataError, match=rf"Lean {PINNED}.*elan: it is not installed.*404.*conda-forge.*LEAN_PREFIX"):
        toolchain.obtain(PINNED)


def test_elans_proxy_on_the_path_is_not_taken_for_a_toolchain(machine):
    (machine.install("path", PINNED) / "bin/elan").touch()
    with pytest.raises(toolchain.Unobtainable):
        toolchain.obtain(PINNED)


def test_elan_installs_it_though_it_is_not_on_the_path(machine):
    made, wanted = machine.install("made", PINNED), machine.folder / f"elan/toolchains/leanprover--lean4---v{PINNED}"
    machine.publish(PINNED)
    machine.give_elan(
        f"assert sys.argv[1:] == ['toolchain', 'install', 'leanprover/lean4:v{PINNED}']\n"
        f"os.renames('{made}', '{wanted}')"
    )
    assert (toolchain.obtain(PINNED).prefix, machine.asked) == (wanted, [])


@pytest.mark.parametrize(("processor", "ending"), [("x86_64", "linux"), ("aarch64", "linux_aarch64")])
@pytest.mark.parametrize("version", [PINNED, "4.37.0-rc1"])
def test_the_archive_is_downloaded_once_when_elan_fails(machine, monkeypatch, processor, ending, version):
    monkeypatch.setattr(platform, "machine", lambda: processor)
    machine.give_elan("sys.exit('no such release')")
    machine.offer_on_conda(version)
    path = machine.publish(version, ending)
    first = toolchain.obtain(version)
    assert (first.version, first.is_conda) == (version, False)
    assert (toolchain.obtain(version), machine.asked) == (first, [path])


def test_a_nightly_is_found_under_the_name_of_the_coming_release(machine):
    folder = f"lean4-nightly/releases/download/{NIGHTLY}"
    links = [machine.publish(f"4.37.0-{NIGHTLY}", ending, folder) for ending in ("linux_aarch64", "linux")]
    listing = "".join(f'<a href="{link}">' for link in links)
    machine.files[f"/leanprover/lean4-nightly/releases/expanded_assets/{NIGHTLY}"] = listing.encode()
    assert toolchain.obtain(NIGHTLY).pin == f"leanprover/lean4:{NIGHTLY}"
    assert machine.asked[-1] == links[1]


def test_a_nightly_of_elans_is_found(machine):
    prefix = machine.install(f"elan/toolchains/leanprover--lean4-nightly---{NIGHTLY}", f"4.37.0-{NIGHTLY}")
    assert toolchain.obtain(NIGHTLY).prefix == prefix


def test_a_mirror_takes_the_place_of_the_official_site(machine, monkeypatch):
    path = machine.publish(PINNED)
    machine.files = {f"/mirror{path}": machine.files[path]}
    monkeypatch.setenv("LEMMATA_LEAN_SOURCE", f"{machine.url}/mirror/")
    assert toolchain.obtain(PINNED).version == PINNED


@pytest.mark.parametrize("fault", ["cut short", "not an archive", "outside its folder"])
def test_a_bad_download_leaves_nothing_and_is_tried_again(machine, fault):
    path = machine.publish(PINNED, member="../../../stray" if fault == "outside its folder" else "bin/lean")
    if fault == "cut short":
        machine.bytes_missing = 9
    if fault == "not an archive":
        machine.files[path] = b"<html>Log in to use this network</html>"
    with pytest.raises(toolchain.Unobtainable):
        toolchain.obtain(PINNED)
    assert sorted(os.listdir(toolchain.cache_folder())) == ["conda-versions", "install.lock"]
    machine.bytes_missing = 0
    machine.publish(PINNED)
    assert toolchain.obtain(PINNED).version == PINNED


def test_condas_build_is_the_last_resort_and_the_official_one_is_tried_again_after_a_day(machine):
    machine.offer_on_conda(PINNED)
    assert toolchain.obtain(PINNED).is_conda
    machine.publish(PINNED)
    assert (toolchain.obtain(PINNED).is_conda, len(machine.asked)) == (True, 1)
    os.utime(toolchain.cache_folder() / f"official-{PINNED}.failed", (0, 0))
    assert not toolchain.obtain(PINNED).is_conda


def test_an_official_build_that_appears_wins_at_once(machine):
    machine.offer_on_conda(PINNED)
    assert toolchain.obtain(PINNED).is_conda
    prefix = machine.install("elan", PINNED)
    assert toolchain.obtain(PINNED).prefix == prefix


def test_condas_build_on_the_path_does_not_win_over_a_download(machine):
    fake_conda_install(PINNED, machine.folder / "path")
    machine.publish(PINNED)
    assert not toolchain.obtain(PINNED).is_conda


def test_a_named_source_rules_out_the_others(machine, monkeypatch):
    machine.offer_on_conda(f"4.20.0 {PINNED} {NEWER} 4.40.0rc1")
    machine.install("elan", NEWER)
    monkeypatch.setenv("LEMMATA_LEAN_SOURCE", "conda-forge")
    chosen, warning = toolchain.for_new_workspace()
    assert (chosen.version, chosen.is_conda, warning, machine.asked) == (NEWER, True, "", [])
    monkeypatch.setenv("LEMMATA_LEAN_SOURCE", "official")
    for attempt in (lambda: toolchain.obtain(PINNED), toolchain.for_new_workspace):
        with pytest.raises(toolchain.Unobtainable, match="LEMMATA_LEAN_SOURCE=official"):
            attempt()
    monkeypatch.setenv("LEMMATA_LEAN_SOURCE", "conda")
    with pytest.raises(BadInput, match="`conda-forge`"):
        toolchain.obtain(PINNED)


def test_a_new_workspace_gets_the_default_or_is_told_why_not(machine):
    machine.offer_on_conda("4.33.0")
    chosen, warning = toolchain.for_new_workspace()
    assert (chosen.version, chosen.is_conda) == ("4.33.0", True)
    assert "Lean 4.33.1 could not be installed" in warning and "404" in warning and "pins 4.33.0" in warning
    machine.publish("4.33.1")
    chosen, warning = toolchain.for_new_workspace()
    assert (chosen.version, chosen.is_conda, warning) == ("4.33.1", False, "")
    machine.install("prefix", "4.36.0")
    assert toolchain.for_new_workspace()[0].version == "4.36.0"


@pytest.mark.parametrize(
    ("pin", "version"),
    [
        ("leanprover/lean4:v4.33.1\n", "4.33.1"),
        ("\ufeffleanprover/lean4:4.33.1\r\n", "4.33.1"),
        ("v4.29.0-rc3", "4.29.0-rc3"),
        ("leanprover/lean4:v4.100.0", "4.100.0"),
        (f"leanprover/lean4:{NIGHTLY}", NIGHTLY),
        (f"leanprover/lean4-nightly:{NIGHTLY}", NIGHTLY),
    ],
)
def test_a_pin_is_read_in_the_forms_that_elan_takes(tmp_path, pin, version):
    (tmp_path / "lean-toolchain").write_bytes(pin.encode())
    assert toolchain.pinned_version(tmp_path) == version


@pytest.mark.parametrize("pin", ["v4.28.1", "v4.3.0", "nightly-2025-11-18", "stable", "fork/lean4:v4.33.0", "4.33", ""])
def test_an_unsupported_pin_is_refused_with_the_versions_that_are_supported(tmp_path, pin):
    (tmp_path / "lean-toolchain").write_text(pin)
    with pytest.raises(BadInput, match=r"from 4\.29 on"):
        toolchain.pinned_version(tmp_path)


@pytest.mark.parametrize(
    ("versions", "count", "risk"),
    [
        (["4.30.0", "4.33.0-rc1", "nightly-2026-05-01"], 7, "can prove False"),
        (["4.32.2", "4.33.0", "4.34.0-rc1"], 6, "can prove False"),
        (["4.33.1", "4.34.0", "4.35.0-rc2", "nightly-2026-09-01"], 2, "18 GB"),
        (["4.34.1", "4.35.0-rc3", "4.35.0", NIGHTLY], 0, ""),
    ],
)
def test_a_warning_names_the_bugs_of_that_version_in_proportion(versions, count, risk):
    for version in versions:
        bugs, warning = releases.kernel_bugs(version), releases.kernel_warning(version)
        assert len(bugs) == warning.count("lean4#") == count
        assert risk in warning and ("init --lean" in warning) == bool(count)


def test_init_serve_and_the_audit_name_the_kernels_bugs(new_space):
    space = new_space()
    space.root.mkdir()
    done, warning = space.json("init", "--lean", "4.33.0"), releases.kernel_warning("4.33.0")
    assert (done["toolchain"], done["warnings"]) == ("leanprover/lean4:v4.33.0", [warning])
    assert "lean4#14806" in space.cli("init").stdout
    space.state(goal="True")
    space.prove("goal", "trivial")
    assert "lean4#14806" in space.cli("audit", "goal").stdout
    certificate = json.loads((space.workspace.state / "certificate.json").read_bytes())
    assert (certificate["kernel_bugs"][0], certificate["kernel_warning"]) == ("lean4#14806", warning)
    command = [LEMMATA, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=space.root, stdout=subprocess.PIPE) as server:
        announced = server.stdout.readline()
        space.stop()
    assert json.loads(announced)["warnings"] == [warning]


def test_init_moves_a_pin_only_to_a_lean_that_can_be_had(new_space):
    space = new_space()
    pin = space.write("lean-toolchain", "leanprover/lean4:v4.20.0\n")
    assert "from 4.29 on" in space.json("init", "--lean", "4.21.0", code=2)["error"]
    missing = space.json("init", "--lean", "4.99.0", code=3, env={"LEMMATA_LEAN_SOURCE": "conda-forge"})
    assert "Lean 4.99.0 is not on this machine" in missing["error"] and "4.20.0" in pin.read_text()
    assert [path.name for path in space.root.iterdir()] == ["lean-toolchain"]
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert [command for command in commands if str(space.root) in command] == []
    assert "lean-toolchain" in space.json("init", "--lean", lean().version)["changed"]
    assert pin.read_text() == lean().pin + "\n"


def test_a_running_server_follows_the_pin_and_doctor_says_what_is_wrong_with_it(space):
    space.state(goal="True")
    findings = [finding for finding in space.client.doctor().findings if finding.subject == "lean"]
    assert str(lean().prefix) in findings[0].text
    warnings = [finding.text for finding in findings if finding.level == "warning"]
    assert any("4.33.1 fixes lean4#14806" in text for text in warnings) == (lean().version == "4.33.0")

    space.write("lean-toolchain", "leanprover/lean4:v4.28.0\n")
    verdict = space.prove("goal", "trivial")
    assert (verdict.status, verdict.reason, verdict.retryable) == ("ERROR", "environment", True)
    assert "v4.28.0" in verdict.error_message
    assert space.json("doctor", code=1)["ok"] is False
    assert "v4.28.0" in space.json("init", code=2)["error"]
