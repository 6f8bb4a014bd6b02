import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import srsly
from weasel.util import load_project_config

from benchmarks import fetch, grid
from benchmarks.datasets import DATASETS, DOWNLOADED, ROOT, Split
from benchmarks.models import MAIN


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A copy of project.yml in the working folder, with a local file for its asset."""
    folder = tmp_path / "project"
    folder.mkdir()
    config = srsly.read_yaml(ROOT / "project.yml")
    config["assets"][0]["url"] = str(tmp_path / "remote.zip")
    srsly.write_yaml(folder / "project.yml", config)
    monkeypatch.chdir(folder)
    return folder


def test_each_step_has_its_inputs_by_the_time_it_runs(project: Path) -> None:
    config = load_project_config(project, overrides={"vars.dataset": "weibo"})
    commands = {command["name"]: command for command in config["commands"]}
    assert commands["train"]["outputs"] == ["training/weibo-5-0-default"]
    for steps in config["workflows"].values():
        made: list[str] = []
        for command in (commands[step] for step in steps):
            assert command["help"]
            assert all(find_spec(shlex.split(line)[2]) for line in command["script"])
            for path in command.get("deps", []):
                if path == config["vars"]["raw"]:
                    continue  # The user brings it.
                tracked = not path.startswith(("corpus", "training", "metrics", "assets/corpora"))
                is_made = any(map(Path(path).is_relative_to, made))
                assert (ROOT / path).exists() if tracked else is_made, path
            made += command["outputs"]


def test_the_benchmark_runs_every_main_model_into_its_own_folder(project: Path) -> None:
    command = next(c for c in load_project_config(project)["commands"] if c["name"] == "grid")
    args = grid.parse_args(shlex.split(command["script"][0])[3:])
    assert (args.models, args.datasets, args.data) == (list(MAIN), list(DATASETS), DOWNLOADED)
    assert args.results.parts[0] == "metrics"


def test_fetch_unpacks_the_data_sets_once(project: Path, corpora: Path, tmp_path: Path) -> None:
    shutil.copytree(corpora, tmp_path / "repository" / "datasets")
    remote = shutil.make_archive(str(tmp_path / "remote"), "zip", tmp_path, "repository")
    fetch.main([str(DOWNLOADED)])
    Path(remote).unlink()
    fetch.ARCHIVE.unlink()
    fetch.main([str(DOWNLOADED)])
    assert len(Split(DOWNLOADED, "wiki", 5, 1).docs("train")) == 2


def test_a_bad_download_is_removed_and_explained(project: Path, tmp_path: Path) -> None:
    (tmp_path / "remote.zip").write_text("<html>Sign in to this network</html>")
    with pytest.raises(SystemExit, match=r"--vars\.data"):
        fetch.main([str(DOWNLOADED)])
    assert not fetch.ARCHIVE.exists() and not DOWNLOADED.exists()


def test_a_folder_of_ones_own_is_never_downloaded(project: Path, corpora: Path) -> None:
    fetch.main([str(corpora)])
    with pytest.raises(SystemExit, match="There is no folder"):
        fetch.main([str(corpora / "typo")])
    assert not fetch.ARCHIVE.parent.exists()
