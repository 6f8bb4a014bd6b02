"""Run every task x arm x seed x measure that has no result file yet, and print the table."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import ceil
from pathlib import Path
from statistics import fmean

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import fix_random_seed

from spacy_seefew.augment.settings import Settings
from spacy_seefew.examples import strip_annotation
from spacy_seefew.loading import use_gpu
from spacy_seefew.outputs import atomic_file
from spacy_seefew.report import evaluate

from ..datasets import DOWNLOADED
from ..markdown import table
from ..provenance import provenance
from ..tagger import Schedule, add_tagger
from .arms import ARMS, generate
from .tasks import GROUPS, TASKS, Task, load_task

MEASURES = {
    "paper": "Macro-F1, the paper's schedule",
    "equal": "Macro-F1, equal steps",
    "label-fit": "Label fit",
}


def macro_f1(nlp: Language, docs: Sequence[Doc]) -> float:
    """Over the labels of `docs`. A tagger trained on several domains knows others too."""
    return fmean(x["f1"] for x in evaluate(nlp, docs)["labels"].values() if x["gold"])


def score_tagger(task: Task, generated: list[Doc], measure: str, args: argparse.Namespace) -> float:
    docs, nlp = task.train + generated, spacy.blank(task.lang)
    tagger = add_tagger(nlp)
    if measure == "equal":
        tagger.fit(args.encoder, docs, Schedule(args.steps))
    else:
        # Augmentation also multiplies the steps here, which alone helps an undertrained tagger.
        epochs, epoch = 20 if task.lang == "es" else 10, ceil(len(docs) / 32)
        schedule = Schedule(epochs * epoch, 32, rate=1e-5, head_rate=1e-5, decay=False)
        tagger.fit(args.encoder, docs, schedule, (epoch, lambda: macro_f1(nlp, task.dev)))
    return macro_f1(nlp, task.test)


def label_fit(task: Task, generated: list[Doc], judge: str) -> float:
    """How often a trained tagger gives every word of a new mention its intended label.

    With nothing generated, it judges the gold mentions, which shows what a full mark is.
    """
    nlp = spacy.blank(task.lang)
    add_tagger(nlp).load(judge)
    old = {entity.text for doc in task.train for entity in doc.ents} if generated else set()
    docs = generated or task.train
    return fmean(
        all(token.ent_type_ == entity.label_ for token in tagged[entity.start : entity.end])
        for doc, tagged in zip(docs, nlp.pipe(map(strip_annotation, docs)), strict=True)
        for entity in doc.ents
        if entity.text not in old
    )


def tabulate(results: Path) -> str:
    cells: defaultdict[tuple[str, str], defaultdict[str, list[float]]]
    cells = defaultdict(lambda: defaultdict(list))
    for run in map(srsly.read_json, sorted(results.glob("*.json"))):
        cells[run["task"], run["arm"]][run["measure"]].append(100 * run["value"])
    rows = [
        [*key, *(f"{fmean(x):.1f} ({len(x)})" if (x := cells[key][m]) else "-" for m in MEASURES)]
        for key in product(TASKS, ARMS)
        if key in cells
    ]
    legend = "In percent, as the mean over seeds, with their number in brackets."
    return f"{table(['Task', 'Arm', *MEASURES.values()], rows)}\n\n{legend}"


def parse_args(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpora", type=Path, default=DOWNLOADED.parent, help="folder of the full corpora")
    add("--tasks", nargs="+", choices=[*GROUPS, *TASKS], default=list(GROUPS), metavar="TASK")
    add("--arms", nargs="+", choices=ARMS, default=["gold", "swap", "melm", "ept"])
    add("--measures", nargs="+", choices=MEASURES, default=["paper", "equal"])
    add("--seeds", nargs="+", type=int, default=[0, 1, 2])
    add("--steps", type=int, default=400, help="for every arm, under the equal schedule")
    add("--encoder", default=Settings.encoder, help="for the rewriting and for the tagger")
    add("--judge", default="dslim/bert-base-NER", help="the tagger that judges label fit")
    add("--results", type=Path, default=Path("metrics/ept"), help="folder of result files")
    add("--cache", type=Path, default=Path("corpus/ept"), help="folder of generated examples")
    add("--gpu-id", type=int, default=-1, help="CUDA device, or -1 for the CPU")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    args = parse_args(argv)
    use_gpu(args.gpu_id)
    names = [name for given in args.tasks for name in GROUPS.get(given, [given])]
    for name, seed, arm, measure in product(names, args.seeds, args.arms, args.measures):
        path = args.results / f"{name}-{seed}-{arm}-{measure}.json"
        # The judge knows English CoNLL alone.
        if path.exists() or (measure == "label-fit" and not name.startswith("en-")):
            continue
        print(path.stem, flush=True)
        task = load_task(args.corpora, name, seed)
        cache = args.cache / Path(args.encoder).name / f"{name}-{seed}-{arm}.spacy"
        generated, figures = generate(task, arm, seed, args.encoder, cache)
        fix_random_seed(seed)
        if measure == "label-fit":
            value = label_fit(task, generated, args.judge)
        else:
            value = score_tagger(task, generated, measure, args)
        run = {"task": name, "seed": seed, "arm": arm, "measure": measure, "value": value}
        with atomic_file(path) as staged:
            srsly.write_json(staged, run | figures | provenance(args.gpu_id))
    print(tabulate(args.results))


if __name__ == "__main__":
    main()
