"""Write report.md and f1.png from a folder of the grid's result files."""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from .figures import read_results
from .tables import all_tables


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--output", type=Path, help="folder to write to, if not that of results")
    args = parser.parse_args(argv)
    if not (results := read_results(args.results)):
        parser.error(f"no results in {args.results}: run `spacy project run benchmark` first")
    output, tables = args.output or args.results, all_tables(results)
    output.mkdir(parents=True, exist_ok=True)
    (output / "report.md").write_text(f"{tables}\n![F1 against K](f1.png)\n", encoding="utf-8")
    print(tables)
    if not find_spec("matplotlib"):
        raise SystemExit('The plot needs matplotlib: pip install -e ".[benchmark]"')
    from .plot import plot

    plot(results, output / "f1.png")
    print(f"Wrote report.md and f1.png to {output}.")


if __name__ == "__main__":
    main()
