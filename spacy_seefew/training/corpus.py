"""Training data for spaCy's loop: the reader, the batcher, and how many steps they call for."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from math import ceil, sqrt
from pathlib import Path

from spacy import blank
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.augment import dont_augment
from spacy.util import logger, registry

from ..augment.swap import MentionSwapper
from ..data import read_examples, read_tag_names
from ..errors import SeeFewError
from ..examples import as_example, shuffled_epochs, split_sentences
from ..private import training_reader

_lent: dict[str, Sequence[Doc]] = {}


@contextmanager
def lend(docs: Sequence[Doc] | None) -> Iterator[str | None]:
    """A name that serves as a path in a config, for docs that should never touch the disk."""
    name = f"<docs {id(docs)}>"
    if docs is None:
        yield None
        return
    _lent[name] = docs
    try:
        yield name
    finally:
        del _lent[name]


def sample_sentences(examples: Iterable[Example], size: int) -> list[Example]:
    """The first sentences that give each label `size` mentions."""
    counts: Counter[str] = Counter()
    sample = []
    for example in examples:
        for sentence in split_sentences(example.reference) if example.reference.ents else ():
            if any(counts[entity.label_] < size for entity in sentence.ents):
                counts.update(entity.label_ for entity in sentence.ents)
                sample.append(as_example(sentence))
    return sample


@registry.readers("spacy_seefew.Corpus.v1")
class Corpus:
    def __init__(
        self,
        *,
        path: str | None,
        labels: str | None = None,
        training: bool = True,
        keep_whole: int = 0,
        augmenter: Callable[[Language, Example], Iterable[Example]] | None = None,
    ) -> None:
        """Read examples in any format that `seefew` reads.

        labels: A label file, for the names of integer tags.
        training: Training data is required, and is cut into sentences. Other data is optional.
        keep_whole: A text of up to this many tokens is not cut.
        augmenter: Yields the examples to train on in place of each, as for spaCy's own reader.
        """
        self.path = path
        self.labels = labels
        self.training = training
        self.keep_whole = keep_whole
        self.augmenter = augmenter or dont_augment

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for doc in self.read(nlp, logger.warning):
            yield from self.augmenter(nlp, as_example(doc))

    def read(self, nlp: Language, report: Callable[[str], object]) -> Sequence[Doc]:
        if self.path is None:
            if self.training:
                raise SeeFewError("There is no training data. Pass --paths.train FILE.")
            return []
        docs = _lent.get(self.path)
        if docs is None:
            names = read_tag_names(Path(self.labels)) if self.labels else None
            dataset = read_examples(Path(self.path), training_reader(nlp), labels=names)
            docs = dataset.docs
            for line in dataset.summary() if dataset.notes else ():
                report(line)
        if not self.training:
            return docs
        sentences = [part for doc in docs for part in split_sentences(doc, self.keep_whole)]
        return [doc for doc in sentences if doc.text.strip()]


@registry.batchers("spacy_seefew.Batcher.v1")
def build_batcher(
    *, size: int, swap: float, balance: bool
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Endless shuffled batches. `max_steps` ends training.

    size: Sentences in a batch.
    swap: The chance that a mention is swapped for another of its label.
    balance: Keep sentences without entities to at most half of each batch.
    """

    def batcher(examples: Iterable[Example]) -> Iterator[list[Example]]:
        examples = list(examples)
        swapper = MentionSwapper(examples, swap)
        rich = [eg for eg in examples if eg.reference.ents]
        poor = [eg for eg in examples if not eg.reference.ents]
        pools = [(shuffled_epochs(examples), size)]
        if balance and size > 1 and 0 < len(rich) < len(poor):
            pools = [(shuffled_epochs(rich), size - size // 2), (shuffled_epochs(poor), size // 2)]
        # spaCy counts steps from 0 through max_steps. An empty step 0 makes step n the nth update.
        yield []
        while True:
            yield [swapper(eg) for stream, count in pools for eg in islice(stream, count)]

    return batcher


@registry.misc("spacy_seefew.count_steps.v1")
def count_steps(
    *, corpus: Corpus, lang: str, batch_size: int, epochs: int, scale: float, max_epochs: int = 0
) -> int:
    """How long to train: `scale` times the root of the number of mentions, or `epochs` if more.

    Sentences without entities count only as far as the batcher draws on them.
    max_epochs: spaCy's own cap, which its loop cannot apply to endless batches.
    """
    docs = corpus.read(blank(lang), report=lambda line: None)
    counts = [len(doc.ents) for doc in docs]
    rich = len(counts) - counts.count(0)
    sentences = min(len(counts), 2 * rich) if batch_size > 1 else len(counts)
    steps = max(scale * sqrt(sum(counts)), epochs * sentences / batch_size, 1)
    # A round number, which evaluations can divide evenly.
    steps = 5 * ceil(steps / 5)
    return (
        min(steps, ceil(max_epochs * max(sentences, 1) / batch_size)) if max_epochs > 0 else steps
    )


@registry.misc("spacy_seefew.eval_frequency.v1")
def choose_eval_frequency(*, max_steps: int, dev: str | None, times: int) -> int:
    """Evaluate up to `times` times and at the last step, as spaCy keeps only evaluated steps."""
    least = max_steps if dev is None else ceil(max_steps / times)
    return next(n for n in range(max(least, 1), max(max_steps, 1) + 1) if max_steps % n == 0)
