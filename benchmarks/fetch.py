"""Download and unpack the data sets that `project.yml` lists, unless they are already at hand."""

import argparse
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from weasel.cli.assets import project_assets

from .datasets import DOWNLOADED

ARCHIVE = DOWNLOADED.with_suffix(".zip")
BY_HAND = "Or clone the SEE-Few repository and add `--vars.data SEE-Few/datasets`."


def unpack(archive: Path, data: Path) -> None:
    """Take `datasets/` out of the archive, so that the folder is either whole or not there."""
    with zipfile.ZipFile(archive) as files, TemporaryDirectory(dir=data.parent) as folder:
        files.extractall(folder, [name for name in files.namelist() if "/datasets/" in name])
        shutil.move(next(Path(folder).glob("*/datasets")), data)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args(argv).data
    if not data.is_dir():
        if data != DOWNLOADED:
            raise SystemExit(f"There is no folder {data}. Leave out --vars.data to download it.")
        if not ARCHIVE.is_file():
            project_assets(Path.cwd())
        # Weasel reports a failed download, but returns as though it had worked.
        if not zipfile.is_zipfile(ARCHIVE):
            ARCHIVE.unlink(missing_ok=True)
            raise SystemExit(f"The data sets could not be downloaded. Try again. {BY_HAND}")
        unpack(ARCHIVE, data)
    print(f"Using the data sets in {data}.")


if __name__ == "__main__":
    main()
