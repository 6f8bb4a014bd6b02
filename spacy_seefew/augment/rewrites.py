"""New mentions for the entities of a set of examples, round by round."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..descriptions import Describer
from ..errors import SeeFewError
from ..examples import GENERATED, mark, split_sentences, strip_annotation
from ..languages import choose_wording
from .rewriter import Rewriter
from .settings import Settings
from .swap import replace_mentions

# A sentence's text, and the start, end and label of an entity in it.
Key = tuple[str, int, int, str]
# Words, each with whether a space follows it.
Tokens = tuple[tuple[str, bool], ...]


@dataclass
class Rewrites:
    """Keyed by sentence, so that it serves however a corpus reader cuts the examples up."""

    rounds: list[dict[Key, Tokens]]

    @classmethod
    def generate(
        cls,
        nlp: Language,
        docs: Sequence[Doc],
        settings: Settings,
        descriptions: Mapping[str, str],
        source: Sequence[Doc] = (),
    ) -> "Rewrites":
        """source: Examples from another domain, which the language model learns first."""
        sentences, first = ([s for doc in d for s in split_sentences(doc)] for d in (docs, source))
        if not any(doc.ents for doc in sentences):
            raise SeeFewError("The examples have no entities to rewrite. Mark some: [Oslo](CITY)")
        if settings.method == "swap":
            rng = random.Random(settings.seed)
            return cls([dict(_swap(sentences, rng)) for _ in range(settings.rounds)])
        describer = Describer(choose_wording(nlp.lang or "xx"), nlp.Defaults.stop_words)
        labels = sorted({entity.label_ for doc in (*sentences, *first) for entity in doc.ents})
        words = {x: describer.keywords(describer.describe(x, descriptions)) for x in labels}
        # The training that follows draws the same numbers with and without augmentation.
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(settings.seed)
            rewriter = Rewriter(settings, words)
            rewriter.fine_tune(first)
            rewriter.fine_tune(sentences)
            rounds = [list(rewriter.rewrite(sentences)) for _ in range(settings.rounds)]
        return cls([{_key(e): _tokens(e, texts) for e, texts in found} for found in rounds])

    def confirmed(self, docs: Sequence[Doc], checker: Language) -> "Rewrites":
        """Those of the sentences in which a trained pipeline then finds all of the entities."""
        sentences = [sentence for doc in docs for sentence in split_sentences(doc) if sentence.ents]
        rounds = []
        for mentions in self.rounds:
            made = [_rewrite(doc, list(map(_key, doc.ents)), mentions) for doc in sentences]
            found = checker.pipe(strip_annotation(doc, checker.vocab) for doc in made)
            passed = {
                _key(entity)
                for old, new, read in zip(sentences, made, found, strict=True)
                if {*map(mark, new.ents)} <= {*map(mark, read.ents)}
                for entity in old.ents
            }
            rounds.append({key: tokens for key, tokens in mentions.items() if key in passed})
        return Rewrites(rounds)

    def apply(self, doc: Doc) -> Iterator[Doc]:
        """Up to one copy of the doc for each round. Each differs from it and from the others."""
        keys = [_key(entity) for sentence in split_sentences(doc) for entity in sentence.ents]
        seen = {doc.text}
        for mentions in self.rounds:
            new = _rewrite(doc, keys, mentions)
            if new.text not in seen:
                seen.add(new.text)
                new.user_data[GENERATED] = True
                yield new


def _rewrite(doc: Doc, keys: Sequence[Key], mentions: Mapping[Key, Tokens]) -> Doc:
    pairs = zip(doc.ents, keys, strict=True)
    return replace_mentions(
        doc, ((e, _as_mention(e, mentions[key])) for e, key in pairs if key in mentions)
    )


def _key(entity: Span) -> Key:
    return entity.doc.text.rstrip(), entity.start_char, entity.end_char, entity.label_


def _tokens(entity: Span, texts: Iterable[str] | None = None) -> Tokens:
    spaces = [bool(token.whitespace_) for token in entity[:-1]] + [False]
    return tuple(zip(texts or (token.text for token in entity), spaces, strict=True))


def _as_mention(entity: Span, tokens: Tokens) -> Span:
    doc = Doc(entity.doc.vocab, [word for word, _ in tokens], [space for _, space in tokens])
    doc.set_ents([Span(doc, 0, len(doc), entity.label_)])
    return doc[:]


def _swap(sentences: Sequence[Doc], rng: random.Random) -> Iterator[tuple[Key, Tokens]]:
    """Another of its label's mentions for each entity, where there is one."""
    entities = [(entity, _tokens(entity)) for doc in sentences for entity in doc.ents]
    distinct: defaultdict[str, dict[Tokens, None]] = defaultdict(dict)
    for entity, tokens in entities:
        distinct[entity.label_][tokens] = None
    pools = {label: list(mentions) for label, mentions in distinct.items()}
    for entity, tokens in entities:
        if len(pool := pools[entity.label_]) > 1:
            first, second = rng.sample(pool, 2)
            yield _key(entity), second if first == tokens else first
