"""What training shows while it runs, and what the saved pipeline says of it."""

import sys
from collections.abc import Callable
from typing import IO, Any

from spacy.language import Language
from spacy.util import registry
from tqdm import tqdm

Step = dict[str, Any] | None


@registry.loggers("spacy_seefew.ProgressLogger.v1")
def build_progress_logger(*, total_steps: int) -> Callable:
    """A progress bar, and a line of scores for each evaluation that has any."""

    def start(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable[[Step], None], Callable[[], None]]:
        bar = tqdm(desc="Training", total=total_steps, unit=" steps", file=stderr, disable=None)
        started = False

        def log_step(info: Step) -> None:
            nonlocal started
            if not started:
                started = True
                return
            bar.update()
            if info is not None:
                line = f"Step {info['step']}/{total_steps}"
                line += "".join(f"  {k} loss {v:.2f}" for k, v in info["losses"].items())
                if info["other_scores"].get("ents_f") is not None:
                    line += f"  dev F1 {100 * info['other_scores']['ents_f']:.1f}"
                bar.write(line, file=stdout)

        return log_step, bar.close

    return start


@registry.callbacks("spacy_seefew.before_to_disk.v1")
def build_before_to_disk(*, dev: str | None) -> Callable[[Language], Language]:
    """Claim no score without a development set."""

    def before_to_disk(nlp: Language) -> Language:
        if dev is None:
            nlp.meta.pop("performance", None)
        return nlp

    return before_to_disk
