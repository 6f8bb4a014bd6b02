"""The `see_few` pipe: Docs in, Doc.ents out."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from thinc.api import Model, Optimizer

from . import architectures, wrapper
from .annotations import guessed_labels, write_entities, write_spans
from .augment import augmenter  # noqa: F401
from .batching import BATCH_WORDS, Annotation, EncodedDocs, has_words, training_batch
from .configs import load_config
from .data import read_labels
from .descriptions import Describer
from .encoding import EncodedDoc
from .errors import SeeFewError
from .examples import is_generated, span_limit
from .languages import choose_wording
from .network.arrays import group_by_size
from .network.decode import Candidates, choose_threshold
from .network.encoder import Encoder
from .network.model import Network
from .network.stages import Spec
from .training import corpus, progress  # noqa: F401
from .training.optimizer import has_gradient, take_step, use_safe_default
from .training.rehearsal import Rehearsal
from .upstream import STALE, Upstream, as_gradients

FORMAT_VERSION = 1
MAX_LABELS = 1000
# Sentences of each label that the entailer starts from.
_SAMPLE_SIZE = 20


def _default_config() -> dict[str, Any]:
    """The component of default.cfg, with its encoder inside it."""
    config = load_config()["components"]["see_few"]
    del config["factory"]
    config["model"]["tok2vec"] = architectures.embedded_config(
        {"@architectures": "spacy_seefew.Encoder.v1"}, config["model"]["tok2vec"]
    )
    return config


@Language.factory(
    "see_few",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config=_default_config(),
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_see_few(
    nlp: Language,
    name: str,
    model: Model,
    descriptions: dict[str, str],
    hypothesis: str | None,
    threshold: float | None,
    overwrite: bool | list[str] | None,
    spans_key: str | None,
    scorer: Callable | None,
) -> "SeeFew":
    return SeeFew(
        nlp,
        model,
        name,
        descriptions=descriptions,
        hypothesis=hypothesis,
        threshold=threshold,
        overwrite=overwrite,
        spans_key=spans_key,
        scorer=scorer,
    )


class SeeFew(TrainablePipe):
    """Few-shot named entity recognition by seeding, expanding and entailing."""

    def __init__(
        self,
        nlp: Language,
        model: Model,
        name: str,
        *,
        descriptions: dict[str, str],
        hypothesis: str | None,
        threshold: float | None,
        overwrite: bool | list[str] | None,
        spans_key: str | None,
        scorer: Callable | None,
    ) -> None:
        """Create the component.

        nlp: The pipeline, through which each call finds the upstream transformer.
        descriptions: A few words for each label. Others are described by their names.
        hypothesis: Wording such as "{mention} is a {label}.", or None for the language's.
        threshold: How likely a span must be to be an entity at all. With None, the amount of
            training data decides.
        overwrite: Whether to discard the entities that a doc already has, or the labels whose
            entities give way where ours overlap them. With None, those of an earlier `ner`.
        spans_key: Where in `Doc.spans` to put all accepted spans, overlapping ones included.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise SeeFewError(f"The threshold is a probability: use 0 to 1, not {threshold}.")
        self.nlp = nlp
        self.vocab = nlp.vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        # Outside `cfg`, whose saved values would win over those given to spacy.load.
        self.threshold = threshold
        self.overwrite = overwrite
        self.spans_key = spans_key
        self.cfg: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "labels": [],
            "descriptions": dict(descriptions),
            "mentions": 0,
            "outranks": [],
            "encoder_fingerprint": None,
        }
        wording = choose_wording(nlp.lang or "xx")
        wording = replace(wording, hypothesis=hypothesis or wording.hypothesis)
        self._describer = Describer(wording, nlp.Defaults.stop_words)
        self._encoder: Encoder | None = None
        self._training_encoder: Encoder | None = None
        self._owes_stock_step = False
        self._verified_vocab: int | None = None
        self._rehearsal = Rehearsal()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def network(self) -> Network:
        return wrapper.get_network(self.model)

    @property
    def is_initialized(self) -> bool:
        return self.network.spec is not None

    @property
    def upstream(self) -> Upstream:
        return Upstream(self.nlp, self.name, self.model.get_ref("tok2vec"))

    @property
    def encoder(self) -> Encoder:
        """The encoder of a trained component."""
        return self._connect()[1]

    @property
    def cutoff(self) -> float:
        """The threshold in force."""
        return choose_threshold(self.cfg["mentions"]) if self.threshold is None else self.threshold

    def join(self, nlp: Language) -> None:
        """Take up a place in a pipeline, and outrank the statistical `ner` that runs earlier."""
        self.nlp, self.vocab = nlp, nlp.vocab
        self.cfg["outranks"] = guessed_labels(nlp, before=self.name)

    def add_label(self, label: str, description: str | None = None) -> int:
        """Add a label, before or after training. RETURNS: 1 if it is new, otherwise 0."""
        if not isinstance(label, str) or not label:
            raise SeeFewError(f"A label must be a string such as 'DRUG', not {label!r}.")
        if label in self.labels:
            return 0
        if len(self.labels) >= MAX_LABELS:
            raise SeeFewError(
                f"'{self.name}' takes at most {MAX_LABELS} labels, and '{label}' is one more. "
                "Check that the labels are types and not the entities' own names."
            )
        encoder = self.encoder if self.is_initialized else None
        self.describe({label: description})
        if encoder is not None:
            spec = self._make_spec(encoder, self.network.proposer.spec.max_words, label)
            self.network.grow(spec, encoder)
            self._rehearsal = Rehearsal(self.labels)
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def describe(self, descriptions: Mapping[str, str | None]) -> None:
        """Set descriptions. A label reads its own when it is first trained."""
        self.cfg["descriptions"] |= {label: text for label, text in descriptions.items() if text}

    def tidy_config(self) -> None:
        """Keep descriptions that spaCy's config syntax cannot hold, as with "$", in `cfg` alone."""
        if self.name in self.nlp.component_names:
            config = self.nlp.get_pipe_config(self.name)
            config["descriptions"] = {
                label: text
                for label, text in config["descriptions"].items()
                if re.fullmatch(r"[\w-]+", label) and "$" not in text
            }

    def learn_labels(self, examples: Iterable[Example]) -> None:
        """Add and count the examples' labels, and refuse examples that hold none."""
        docs = (eg.reference for eg in examples if not is_generated(eg.reference))
        labels = Counter(entity.label_ for doc in docs for entity in doc.ents)
        if not labels:
            raise SeeFewError(
                "The training data has no entities. Mark about five of each label, as in: "
                "She takes [metformin](DRUG) daily."
            )
        for label in sorted(labels):
            self.add_label(label)
        self.cfg["mentions"] = labels.total()
        self._rehearsal.unseen -= labels.keys()

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        descriptions: str | None = None,
    ) -> None:
        """Start the stages afresh from the pretrained encoder, the descriptions and the examples.

        labels: Labels to add beside those of the examples.
        descriptions: A JSON or YAML file that maps labels to descriptions.
        """
        validate_get_examples(get_examples, "SeeFew.initialize")
        self.join(nlp or self.nlp)
        self.tidy_config()
        self.network.spec, self._rehearsal = None, Rehearsal()
        if descriptions is not None:
            self.describe(read_labels(descriptions))
        examples = list(get_examples())
        for label in labels or ():
            self.add_label(label)
        self.learn_labels(examples)
        if unused := sorted(self.cfg["descriptions"].keys() - set(self.labels)):
            warnings.warn(
                f"No example has these described labels, so they are left out: "
                f"{', '.join(unused)}. The examples' labels are {', '.join(self.labels)}.",
                stacklevel=2,
            )
        use_safe_default(self.nlp)

        upstream = self.upstream
        sample = corpus.sample_sentences(examples, _SAMPLE_SIZE)
        docs = [eg.predicted for eg in sample]
        if upstream.component is None and not upstream.model.has_dim("nO"):
            upstream.model.initialize(X=docs[:1])
        self._encoder = encoder = upstream.find_encoder(self._encoder)
        encoded = EncodedDocs(docs, upstream.model.predict(docs).doc_data, encoder)
        annotations = [Annotation.from_example(eg, self.labels) for eg in sample]
        spec = self._make_spec(encoder, span_limit(examples))
        self.network.start(spec, encoder, *training_batch(encoded, annotations))
        self.cfg["encoder_fingerprint"] = encoder.fingerprint()

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            # By words too, so that an embedded encoder holds few long docs' vectors at once.
            for group in group_by_size([len(doc) for doc in docs], BATCH_WORDS):
                yield from super().pipe(docs[group], batch_size=batch_size)

    def predict(self, docs: Iterable[Doc]) -> list[Candidates]:
        """RETURNS: Each doc's scored candidates. The docs are not changed."""
        docs = list(docs)
        wordy = list(map(has_words, docs))
        found = iter(self.model.predict(self.first_pass(list(compress(docs, wordy)))))
        nothing = Candidates.empty(len(self.labels) + 1)
        return [next(found) if kept else nothing for kept in wordy]

    def first_pass(self, docs: Sequence[Doc]) -> wrapper.FirstPass:
        """The model's input for docs that have words."""
        upstream, encoder = self._connect()
        outputs = upstream.read(docs, self.cfg["encoder_fingerprint"]) if docs else []
        unsigned = outputs and upstream.component and not isinstance(outputs[0], EncodedDoc)
        if unsigned and self._verified_vocab != id(docs[0].vocab):
            upstream.verify(*min(zip(docs, outputs, strict=True), key=lambda pair: len(pair[0])))
            self._verified_vocab = id(docs[0].vocab)
        return wrapper.FirstPass(docs, outputs, encoder)

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[Candidates]) -> None:
        docs, labels, threshold = list(docs), self.labels, self.cutoff
        overwrite = self.cfg["outranks"] if self.overwrite is None else self.overwrite
        for doc, candidates in zip(docs, scores, strict=True):
            write_entities(doc, candidates, labels, threshold, overwrite)
            if self.spans_key is not None:
                write_spans(doc, candidates, labels, threshold, self.spans_key)
        self.upstream.release(docs)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. `drop` is not used: the encoder and the stages set their own."""
        examples = list(examples)
        validate_examples(examples, "SeeFew.update")
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        docs = [eg.predicted for eg in examples]
        if not any(map(len, docs)):
            return losses
        # Training may adapt the stages to an encoder that has changed.
        upstream, encoder = self._connect(check=False)
        self._require_labels(examples)
        self._rehearsal.observe(eg.reference for eg in examples)
        spec = self.network.proposer.spec
        spec.max_words = max(spec.max_words, span_limit(examples))

        frozen = upstream.is_frozen
        outputs, backprop = upstream.source.begin_update(docs)
        upstream.check_fingerprints(outputs, encoder.fingerprint())
        self._training_encoder = encoder
        read = [i for i, doc in enumerate(docs) if has_words(doc)]
        gradients = {}
        if read:
            first = wrapper.FirstPass([docs[i] for i in read], [outputs[i] for i in read], encoder)
            annotations = [Annotation.from_example(examples[i], self.labels) for i in read]
            with encoder.scaled_gradients(0.0 if frozen else upstream.grad_factor):
                loss, d_states = wrapper.learn(self.model, first, annotations)
            gradients = {i: d * upstream.grad_factor for i, d in zip(read, d_states, strict=True)}
            losses[self.name] += loss
        if upstream.shim and not frozen and self.network not in upstream.shim.step.networks:
            upstream.shim.step.networks.append(self.network)
        self._owes_stock_step = not (frozen or upstream.shim) and upstream.is_last_listener
        backprop(as_gradients(outputs, gradients))
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        shim = self.upstream.shim
        if shim and self.network in shim.step.networks:
            shim.finish_update(sgd)
            return
        # nlp.update steps a stock transformer too early, before it has any gradient.
        stock = self._encoder.module if self._encoder and self._owes_stock_step else None
        take_step(sgd, stock if stock and has_gradient(stock) else None, [self.network])

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        self._record_encoder()
        return super().to_bytes(exclude=exclude)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self._record_encoder()
        super().to_disk(path, exclude=exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "SeeFew":
        parts: Any = srsly.msgpack_loads(bytes_data)
        self._prepare_to_load(srsly.json_loads(parts.get("cfg", "{}")))
        return super().from_bytes(bytes_data, exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "SeeFew":
        self._prepare_to_load(srsly.read_json(Path(path) / "cfg"))
        return super().from_disk(path, exclude=exclude)

    def _prepare_to_load(self, cfg: Any) -> None:
        if cfg.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise SeeFewError(
                f"This pipeline was saved in format {cfg['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Upgrade spacy-seefew."
            )
        self._encoder = self._training_encoder = None

    def _record_encoder(self) -> None:
        """Note the state that training left the encoder in. Its step can come after ours."""
        if self._training_encoder is not None:
            self.cfg["encoder_fingerprint"] = self._training_encoder.fingerprint()
            self._training_encoder = None

    def _connect(self, *, check: bool = True) -> tuple[Upstream, Encoder]:
        if not self.is_initialized:
            raise SeeFewError(
                f"'{self.name}' has not been trained. Call spacy_seefew.fit(nlp, examples), or "
                "nlp.initialize(lambda: examples) before nlp.update."
            )
        upstream = self.upstream
        self._encoder = encoder = upstream.find_encoder(self._encoder)
        if check:
            self._record_encoder()
            if encoder.fingerprint() != self.cfg["encoder_fingerprint"]:
                raise SeeFewError(STALE.format(name=self.name))
        return upstream, encoder

    def _make_spec(self, encoder: Encoder, max_words: int, *added: str) -> Spec:
        labels = [*self.labels, *added]
        words = self._describer.encode(labels, self.cfg["descriptions"], encoder.tokenizer)
        piece_width = encoder.module.get_input_embeddings().embedding_dim
        return Spec(encoder.width, piece_width, max_words, **words)

    def _require_labels(self, examples: Sequence[Example]) -> None:
        known = set(self.labels)
        for label in {entity.label_ for eg in examples for entity in eg.reference.ents} - known:
            raise SeeFewError(
                f"'{self.name}' has no label '{label}'. Pass all examples to nlp.initialize, or "
                f'call nlp.get_pipe("{self.name}").add_label("{label}").'
            )
