"""Gold docs as spaCy's training examples."""

from spacy.tokens import Doc
from spacy.training import Example


def strip_annotation(doc: Doc) -> Doc:
    """The same tokens, with nothing that could give the answer away."""
    return Doc(doc.vocab, words=[t.text for t in doc], spaces=[bool(t.whitespace_) for t in doc])


def as_example(doc: Doc) -> Example:
    return Example(strip_annotation(doc), doc)
