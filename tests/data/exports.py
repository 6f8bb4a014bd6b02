"""Writers of each tool's export, kept apart from the package's readers.

An example is a list of words and its entities as (first word, end word, label).
"""

import csv
import io
import json

from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

WORDS = [
    "Ada",
    "flew",
    "São",
    "Müller",
    "北京",
    "😀",
    "42",
    "a,b",
    '"hi"',
    "#",
    "it's",
    "(x)",
    "=1",
]


@st.composite
def example(draw):
    """Starts with an entity, and has a word outside after each, as the IO scheme needs."""
    words, entities = [], []
    for _ in range(draw(st.integers(1, 3))):
        name = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3))
        label = draw(st.sampled_from(["PER", "Drug-Name", "loc.city"]))
        entities.append((len(words), len(words) + len(name), label))
        words += name + draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3))
    return words, entities


def expected(examples):
    return [(" ".join(words), spans(words, entities)) for words, entities in examples]


def spans(words, entities, width=len):
    return [
        (width(" ".join(words[:a])) + (a > 0), width(" ".join(words[:b])), label)
        for a, b, label in entities
    ]


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def tags(words, entities, scheme="BIIB"):
    """scheme: The prefixes of a first, inner, last and only word."""
    result = ["O"] * len(words)
    for a, b, label in entities:
        prefixes = scheme[3] if b == a + 1 else scheme[0] + scheme[1] * (b - a - 2) + scheme[2]
        result[a:b] = [f"{prefix}-{label}" for prefix in prefixes]
    return result


def conll(scheme, line="{word} {tag}"):
    def write(examples):
        rows = (zip(words, tags(words, es, scheme), strict=True) for words, es in examples)
        blocks = ("\n".join(line.format(word=w, tag=t) for w, t in row) for row in rows)
        return "\n\n".join([line.format(word="-DOCSTART-", tag="O"), *blocks]) + "\n"

    return write


def jsonl(row):
    return lambda examples: "".join(
        json.dumps(row(i, *x), ensure_ascii=False) + "\n" for i, x in enumerate(examples)
    )


def array(row):
    return lambda examples: json.dumps([row(i, *x) for i, x in enumerate(examples)], indent=1)


def regions(words, entities):
    """Label Studio counts as JavaScript does."""
    return [
        {"start": start, "end": end, "text": " ".join(words[a:b]), "labels": [label]}
        for (a, b, _), (start, end, label) in zip(
            entities, spans(words, entities, utf16), strict=True
        )
    ]


def label_studio_min(i, words, entities):
    return {
        "annotation_id": i + 1,
        "id": i,
        "ner": regions(words, entities),
        "note": " ".join(words),
    }


def label_studio_csv(examples, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **dialect)
    writer.writerow(["annotation_id", "id", "label", "text"])
    for i, (words, entities) in enumerate(examples):
        writer.writerow([i + 1, i, json.dumps(regions(words, entities)), " ".join(words)])
    return out.getvalue()


def inline(examples):
    lines = []
    for words, entities in examples:
        words = list(words)
        for a, b, label in entities:
            words[a] = "[" + words[a]
            words[b - 1] += f"]({label})"
        lines.append(" ".join(words))
    return "\n".join(lines)


def docbin(examples):
    docs, vocab = DocBin(), Vocab()
    for words, entities in examples:
        doc = Doc(vocab, words=words, spaces=[True] * (len(words) - 1) + [False])
        doc.ents = [Span(doc, *entity) for entity in entities]
        docs.add(doc)
    return docs.to_bytes()


def named(keys, rows):
    return [dict(zip(keys.split(), row, strict=True)) for row in rows]


def spacy_json(i, words, entities):
    tokens = named("orth ner", zip(words, tags(words, entities, "BILU"), strict=True))
    return {"id": i, "paragraphs": [{"sentences": [{"tokens": tokens}]}]}


EXPORTS = {
    "iob2": conll("BIIB"),
    "io": conll("IIII"),
    "bioes": conll("BIES", "{word}\t{tag}"),
    "biluo": conll("BILU"),
    "tag first": conll("BIIB", "{tag}\t{word}"),
    "four columns": conll("IIII", "{word} NN I-NP {tag}"),
    "inline": inline,
    "spacy json": array(spacy_json),
    "tuples": array(lambda i, w, e: [" ".join(w), {"entities": spans(w, e)}]),
    "prodigy": jsonl(
        lambda i, w, e: {
            "text": " ".join(w),
            "spans": named("start end label", spans(w, e)),
            "answer": "accept",
        }
    ),
    "doccano": jsonl(
        lambda i, w, e: {"id": i, "text": " ".join(w), "label": spans(w, e, utf16), "Comments": []}
    ),
    "doccano relations": jsonl(
        lambda i, w, e: {
            "id": i,
            "text": " ".join(w),
            "entities": named("start_offset end_offset label", spans(w, e, utf16)),
            "relations": [],
        }
    ),
    "label studio": array(
        lambda i, w, e: {
            "data": {"text": " ".join(w)},
            "annotations": [{"result": [{"value": value} for value in regions(w, e)]}],
        }
    ),
    "label studio min": array(label_studio_min),
    "label studio csv": label_studio_csv,
    "semicolon csv": lambda examples: label_studio_csv(examples, delimiter=";"),
    "hugging face": jsonl(lambda i, w, e: {"tokens": w, "ner_tags": tags(w, e)}),
    "gliner": array(
        lambda i, w, e: {"tokenized_text": w, "ner": [(a, b - 1, label) for a, b, label in e]}
    ),
    "see-few": array(lambda i, w, e: {"tokens": w, "entities": named("start end type", e)}),
}
