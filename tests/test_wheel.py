"""The library as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = ("pyproject.toml", "setup.py", "README.md", "LICENSE")
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
USE = """
import sys, spacy, spacy_seefew
from spacy_seefew.cli import app
data, encoder, site = sys.argv[1:]
assert spacy_seefew.__file__.startswith(site), spacy_seefew.__file__
for config in ("default", "paper"):
    options = ["-o", config, "--config", config, "--encoder", encoder, "--set=training.max_steps=2"]
    app(["train", data, *options], standalone_mode=False)
    assert "<style>.seefew" in spacy_seefew.explain(spacy.load(config), "Oslo").html
"""


@pytest.fixture
def source(tmp_path):
    """A copy, so that the build leaves nothing in the checkout and finds nothing stale there."""
    folder = tmp_path / "source"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "spacy_seefew", folder / "spacy_seefew", ignore=ignore)
    for name in SOURCES:
        shutil.copy(ROOT / name, folder)
    return folder


def install(requirement, site):
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, requirement], check=True)
    files = (path for path in (site / "spacy_seefew").rglob("*") if path.suffix != ".pyc")
    return {path.relative_to(site) for path in files if path.is_file()}


def list_files(source):
    return {p.relative_to(source) for p in (source / "spacy_seefew").rglob("*") if p.is_file()}


def test_the_wheel_trains_both_models(source, data, encoder, tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source], check=True)
    site = tmp_path / "site"
    assert install(*tmp_path.glob("*.whl"), site) == list_files(source)
    assert list(site.glob("*/seefew*"))
    command = [sys.executable, "-c", USE, data, encoder, site]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)


@pytest.mark.skipif(not shutil.which("git"), reason="Needs git.")
def test_a_git_url_installs_every_file(source, tmp_path):
    shutil.copy(ROOT / ".gitignore", source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for args in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        subprocess.run([*git, *args], check=True, capture_output=True)
    assert install(f"git+{source.as_uri()}", tmp_path / "site") == list_files(source)
