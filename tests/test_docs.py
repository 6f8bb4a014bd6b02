"""Runs the manual's samples, with a tiny encoder under the real ones' names."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy
import spacy.cli
from thinc.api import Config
from typer.testing import CliRunner

from spacy_seefew.training import loop

from . import tiny
from .commands import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLE = re.compile(r"^```(python|sh|ini)\n(.*?)^```", re.M | re.S)
# Other tests run these, or they need a network.
ELSEWHERE = re.compile(r"pip |make |.*--ray |python -m (benchmarks|spacy project)")
RUNNABLE = [p for p in PAGES if SAMPLE.search(p.read_text("utf-8")) and p.stem != "benchmarks"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "assets" / "demo", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    # A folder wins over a model of the same name on the hub.
    for name in ("roberta-base", "xlm-roberta-base"):
        tiny.save_encoder(tmp_path / "FacebookAI" / name, num_hidden_layers=3)
    spacy.blank("en").to_disk(tmp_path / "en_core_web_sm")
    monkeypatch.chdir(tmp_path)
    train = loop.train_while_improving
    monkeypatch.setattr(
        loop, "train_while_improving", lambda *a, **k: train(*a, **k | {"max_steps": 2})
    )
    return tmp_path


def run_line(line):
    program, *args = shlex.split(line, comments=True)
    if program == "seefew":
        run(*args)
    elif program == "mkdir":
        Path(*args).mkdir()
    else:
        assert (program, *args[:2]) == ("python", "-m", "spacy")
        args += ["--training.max_steps=2"] * (args[2] == "train")
        result = CliRunner().invoke(spacy.cli.app, args[2:], catch_exceptions=False)
        assert result.exit_code == 0, result.output


@pytest.mark.filterwarnings("ignore:No example has these described labels")
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_the_samples_run(page, folder, saved):
    shutil.copytree(saved, folder / "model")
    names = {"spacy": spacy}
    for kind, code in SAMPLE.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(code, names)
        elif kind == "ini":
            config = Config().from_str(f"[paths]\ntrain = null\n[corpora]\n[corpora.train]\n{code}")
            assert callable(spacy.registry.resolve(config)["corpora"]["train"]["augmenter"])
        else:
            for line in code.replace("\\\n", "").splitlines():
                if not ELSEWHERE.match(line):
                    run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
