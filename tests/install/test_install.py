"""Each way of installing flux gives one that does its main job offline. `make check-install` runs these."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.installing import build, copy_checkout, install

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

ENVIRONMENT = dict(os.environ)  # installers need the machine's own settings; flux itself never gets them


@pytest.fixture(autouse=True)
def installers_environment(clean_environment, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def does_the_main_job(flux, serve, monkeypatch, command):
    monkeypatch.setattr(cli, "COMMAND", [str(command)])
    flux.env |= {"HTTPS_PROXY": "http://127.0.0.1:1", "HTTP_PROXY": "http://127.0.0.1:1", "NO_PROXY": "127.0.0.1"}
    flux.write_home("config.toml", "[permissions]\nallow = ['cat']")
    provider = serve(cli.call("write", path="a", content="made"), cli.call("bash", command="cat a"))
    out = flux.say("go", "/context", "/cost", args=["--mode", "edit"])
    assert cli.results(provider.requests[-1])[-1] == "made" and "You are flux" in cli.system(provider.requests[0])
    assert "tool schemas" in out and "Cost: $0.0" in out


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_pip(flux, serve, monkeypatch, tmp_path, kind):
    does_the_main_job(flux, serve, monkeypatch, install(build(tmp_path)[kind], tmp_path / "venv"))


def test_pipx_from_a_git_url(flux, serve, monkeypatch, tmp_path):
    source = copy_checkout(tmp_path / "source")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "flux"]):
        flux.git(*command, cwd=source)
    places = {f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    pipx = Path(install("pipx", tmp_path / "tools")).with_name("pipx")
    subprocess.run([pipx, "install", f"git+file://{source}"], env=os.environ | places, check=True)
    does_the_main_job(flux, serve, monkeypatch, tmp_path / "BIN_DIR" / "flux")


def test_make_install_and_uninstall(flux, serve, monkeypatch, tmp_path):
    source, prefix = copy_checkout(tmp_path / "source"), tmp_path / "a prefix"
    make = ["make", "-C", source, f"PREFIX={prefix}", f"PYTHON={sys.executable}"]
    subprocess.run([*make, "install"], check=True)
    assert (prefix / "share/man/man1/flux.1").is_file()
    does_the_main_job(flux, serve, monkeypatch, prefix / "bin" / "flux")
    subprocess.run([*make, "uninstall"], check=True)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []
