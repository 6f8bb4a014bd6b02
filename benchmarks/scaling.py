"""How the time and peak memory of `seefew predict` grow with its input. Needs Linux.

The encoder is random and has one thin layer, so what shows is the cost of all that surrounds it.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from .markdown import table

DEMO = Path(__file__).parent.parent / "assets" / "demo"
SEEFEW = [sys.executable, "-m", "spacy_seefew"]
# In a process of its own: a child's peak memory starts from that of its parent.
MAKE_ENCODER = """
import sys, transformers as t
name, folder, width = "FacebookAI/roberta-base", sys.argv[1], int(sys.argv[2])
sizes = {"hidden_size": width, "num_hidden_layers": 1, "intermediate_size": 32}
t.RobertaForMaskedLM(t.AutoConfig.from_pretrained(name, **sizes)).save_pretrained(folder)
t.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
"""


def train(folder: Path, width: int) -> Path:
    encoder, model = folder / f"encoder-{width}", folder / f"model-{width}"
    subprocess.run([sys.executable, "-c", MAKE_ENCODER, encoder, str(width)], check=True)
    options: list[str | Path] = ["--encoder", encoder, "--output", model]
    subprocess.run([*SEEFEW, "train", DEMO / "examples.txt", *options], check=True)
    return model


def predict(model: Path, texts: Iterable[str]) -> list[str]:
    """RETURNS: The command's CPU seconds and peak megabytes, start-up included."""
    source = model.parent / "texts.txt"
    source.write_text("\n".join(texts), encoding="utf-8")
    process = subprocess.Popen([*SEEFEW, "predict", model, source], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("seefew predict failed")
    return [f"{usage.ru_utime + usage.ru_stime:.0f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def main() -> None:
    sentences = (DEMO / "texts.txt").read_text(encoding="utf-8").splitlines()
    rows = []
    with TemporaryDirectory() as folder:
        model = train(Path(folder), 768)
        for n in (100, 50_000, 100_000):
            text = " ".join(islice(cycle(" ".join(sentences).split()), n))
            rows.append([f"One document of {n:,} words", "768", *predict(model, [text])])
        model = train(Path(folder), 24)
        for n in (10_000, 100_000):
            # Each text brings a new word, as a real stream does.
            texts = (f"Job{i}: {sentences[i % len(sentences)]}" for i in range(n))
            rows.append([f"{n:,} texts", "24", *predict(model, texts)])
    print(table(["Input", "Encoder width", "CPU seconds", "Peak MB"], rows))


if __name__ == "__main__":
    main()
