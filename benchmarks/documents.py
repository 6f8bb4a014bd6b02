"""Score a pipeline on test sentences that are joined into documents with no sentence marks."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from spacy.tokens import Doc, Span
from spacy.util import minibatch

from spacy_seefew.loading import load_pipeline
from spacy_seefew.report import evaluate

from .datasets import DATASETS, DOWNLOADED, Split, require_data


def join(sentences: Sequence[Doc], line_breaks: bool) -> Doc:
    words: list[str] = []
    spaces: list[bool] = []
    entities = []
    for sentence in sentences:
        entities += [(len(words) + e.start, len(words) + e.end, e.label_) for e in sentence.ents]
        words += [token.text for token in sentence] + ["\n"] * line_breaks
        spaces += [bool(token.whitespace_) for token in sentence[:-1]]
        spaces += [False, False] if line_breaks else [True]
    doc = Doc(sentences[0].vocab, words=words, spaces=spaces)
    doc.set_ents([Span(doc, *entity) for entity in entities])
    return doc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pipeline", type=Path)
    add("dataset", choices=DATASETS)
    add("--data", type=Path, default=DOWNLOADED, help="folder of the four data sets")
    add("--size", type=int, default=20, help="sentences to a document")
    add("--line-breaks", action="store_true", help="join by line breaks and not by spaces")
    args = parser.parse_args()
    require_data(args.data, args.dataset)
    nlp = load_pipeline(args.pipeline)
    sentences = Split(args.data, args.dataset, 5, 0).docs("test", nlp)
    docs = [join(batch, args.line_breaks) for batch in minibatch(sentences, args.size)]
    scores = evaluate(nlp, docs, progress=True)
    print(
        f"F1 {100 * scores['micro_f1']:.1f} on {len(sentences):,} sentences in {len(docs):,} "
        f"documents, read in {scores['sentences']:,} windows"
    )


if __name__ == "__main__":
    main()
