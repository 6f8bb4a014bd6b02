"""Writing results so that an interruption never damages what is already there."""

import ctypes
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from .errors import SeeFewError

if TYPE_CHECKING:
    from spacy.language import Language

_PIPELINE_FILES = ("config.cfg", "meta.json", "vocab")


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block succeeds."""
    path = Path(path)
    check_writable(path)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        yield path
        return
    with _staging(path.resolve()) as staged:
        yield staged
        staged.replace(_sync(staged, path.resolve()))


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that appears only when it is complete, or standard output for None."""
    if path is None:
        yield (stream := sys.stdout.buffer)
        stream.flush()
        return
    with atomic_file(path) as staged, staged.open("wb") as file:
        yield file


def write_text(path: Path | None, parts: Iterable[str]) -> None:
    with open_output(path) as file:
        file.writelines(part.encode("utf-8", "backslashreplace") for part in parts)


def check_writable(path: Path) -> None:
    """Refuse a place where no file can be written, before the work of making one."""
    if path.is_dir():
        raise SeeFewError(f"{path} is a folder. Give the name of a file to write.")
    if not path.exists():
        _try_staging(path)


def check_not_input(output: Path, inputs: Iterable[Path | None]) -> None:
    for path in filter(None, inputs):
        inside = path.is_dir() and output.resolve().is_relative_to(path.resolve())
        if output.exists() and path.exists() and (inside or output.samefile(path)):
            raise SeeFewError(f"{output} is also an input. Write to another file.")


def check_pipeline_target(path: str | Path) -> None:
    """Refuse a place where a pipeline cannot be saved, or would replace something else."""
    path = Path(path)
    if path.is_dir():
        is_pipeline = all((path / name).exists() for name in _PIPELINE_FILES)
        if any(path.iterdir()) and not is_pipeline:
            raise SeeFewError(
                f"{path} holds files and is not a spaCy pipeline, so it is not overwritten. "
                "Choose a new or empty folder."
            )
        if Path.cwd().is_relative_to(path.resolve()):
            raise SeeFewError(f"{path} is the current folder. Choose a folder inside it.")
    elif path.exists():
        raise SeeFewError(f"{path} is a file. A pipeline needs a new or empty folder.")
    _try_staging(path)


def _try_staging(path: Path) -> None:
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    with _staging(parent / path.resolve().name):
        pass


def save_pipeline(nlp: "Language", path: str | Path) -> None:
    """Write the pipeline beside `path`, and only then put it in the place of the old one."""
    check_pipeline_target(path)
    target = Path(path).resolve()
    with _staging(target) as staged:
        nlp.to_disk(staged)
        _keep_other_files(target, staged)
        _sync(staged, target)
        if not target.exists():
            staged.rename(target)
        elif not _exchange(staged, target):
            # Outside the staging folder, so that the old model outlives any failure here.
            old = staged.parent.with_suffix(".old")
            try:
                target.rename(old)
                staged.rename(target)
            finally:
                if old.exists():
                    old.rename(staged if target.exists() else target)


def _keep_other_files(old: Path, new: Path) -> None:
    """People keep notes and examples beside a pipeline's own files."""
    if not (old / "meta.json").is_file():
        return
    components = json.loads((old / "meta.json").read_bytes()).get("components", ())
    for path in old.iterdir():
        if path.name in components or (new / path.name).exists():
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, new / path.name, symlinks=True)
        else:
            shutil.copy2(path, new, follow_symlinks=False)


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A path of the same name in a hidden folder on the same disk, which is removed after."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(prefix=f".{target.name[:50]}.", suffix=".tmp", dir=target.parent)
    except OSError as error:
        raise SeeFewError(
            f"Cannot write in {target.parent}: {error.strerror}. Choose another place."
        ) from None
    try:
        yield Path(folder) / target.name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sync(staged: Path, target: Path) -> Path:
    """Flush to disk, where a lack of space may first show, and keep the old permissions."""
    for file in filter(Path.is_file, [staged, *staged.rglob("*")]):
        # Only Windows needs write access for this, which a kept file may not give.
        with file.open("rb+" if os.name == "nt" else "rb") as stream:
            os.fsync(stream)
    if target.exists():
        shutil.copymode(target, staged)
    return target


def _exchange(a: Path, b: Path) -> bool:
    """Swap two folders in one step, which Linux can do and Python has no call for."""
    at_cwd, exchange = -100, 2
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    return rename is not None and rename(at_cwd, bytes(a), at_cwd, bytes(b), exchange) == 0
