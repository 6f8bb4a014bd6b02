"""Gold spans are repaired and reported, or refused. None is silently lost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_seefew import SeeFewError
from spacy_seefew.data import read_examples
from spacy_seefew.data.records import Kind

from ..tiny import entities

TEXT = "Take anti-aspirin2 at Bank of Oslo"


def aligned(blank, text, spans):
    dataset = read_examples([(text, {"entities": spans})], blank)
    return dataset.docs[0], [note.kind for note in dataset.notes]


@given(text=st.text("ab .-\n\t\u00a0😀北", min_size=1, max_size=30), data=st.data())
def test_any_spans_that_do_not_overlap_keep_their_characters(blank, text, data):
    edges = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=8)))
    spans = [(a, b, "X") for a, b in zip(edges[::2], edges[1::2], strict=False)]
    doc, _ = aligned(blank, text, spans)
    assert doc.text == text
    assert [e.text for e in doc.ents] == [
        text[a:b].strip() for a, b, _ in spans if text[a:b].strip()
    ]
    assert doc.has_annotation("ENT_IOB", require_complete=True)


@given(
    st.lists(st.tuples(st.integers(0, 15), st.integers(1, 5), st.sampled_from("XY")), max_size=6)
)
def test_every_span_is_kept_or_reported(blank, rows):
    spans = [(start, start + length, label) for start, length, label in rows]
    doc, kinds = aligned(blank, "x" * 20, spans)
    assert {(e.start_char, e.end_char, e.label_) for e in doc.ents} <= set(spans)
    assert len(doc.ents) + kinds.count(Kind.DUPLICATE) + kinds.count(Kind.OVERLAP) == len(spans)


@pytest.mark.parametrize(
    ("spans", "wanted", "kind"),
    [
        ([(21, 27, "ORG")], [("Bank", "ORG")], Kind.TRIMMED),
        ([(10, 17, "DRUG")], [("aspirin", "DRUG")], Kind.SPLIT),
        ([(30, 34, "LOC")] * 2, [("Oslo", "LOC")], Kind.DUPLICATE),
        ([(30, 34, "LOC"), (22, 34, "ORG")], [("Bank of Oslo", "ORG")], Kind.OVERLAP),
        ([(27, 34, "LOC"), (22, 29, "ORG")], [("Bank of", "ORG")], Kind.OVERLAP),
    ],
)
def test_repairs(blank, spans, wanted, kind):
    doc, kinds = aligned(blank, TEXT, spans)
    assert (entities(doc), kinds) == (wanted, [kind])


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ({"start": 30, "end": 99}, "lies outside the text"),
        ({"start": -1, "end": 4}, "lies outside the text"),
        ({"start": 9, "end": 5}, "empty or reversed"),
        (
            {"start": 22, "end": 26, "text": "Oslo"},
            "says 'Oslo', but its offsets 22-26 hold 'Bank'",
        ),
    ],
)
def test_wrong_offsets_stop_with_file_line_and_cause(read, span, cause):
    rows = [{"text": TEXT, "spans": []}, {"text": TEXT, "spans": [span | {"label": "X"}]}]
    with pytest.raises(SeeFewError, match=rf"data\.txt:2: .*{cause}"):
        read(rows)


def test_a_text_past_the_limit_is_refused(blank):
    with pytest.raises(SeeFewError, match="the limit is 1,000,000"):
        aligned(blank, "a " * 500_001, [])
