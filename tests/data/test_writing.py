"""Texts in, and examples, samples and predictions out."""

import csv
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_seefew import SeeFewError
from spacy_seefew.data import read_examples, read_texts, sample_shots, write_examples
from spacy_seefew.data.writers import write_docs

from ..tiny import entities

awkward = st.text('ab []()\\\n\r\t{}"#=\u2028\ufeff😀', max_size=8)


@pytest.mark.parametrize("suffix", [".txt", ".jsonl", ".spacy"])
@given(parts=st.tuples(awkward, awkward, awkward), label=st.sampled_from(["X", "a (b)", "c://d"]))
def test_any_example_makes_the_round_trip(blank, tmp_path_factory, suffix, parts, label):
    before, name, after = parts[0], f"N{parts[1]}n", parts[2]
    span = (len(before), len(before + name), label)
    docs = read_examples(
        [(before + name + after, {"entities": [span]}), "Nothing here"], blank
    ).docs
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    write_examples(docs, path)
    again = read_examples(path, blank).docs
    assert [doc.text for doc in again] == [before + name + after, "Nothing here"]
    assert list(map(entities, again)) == [[(name, label)], []]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffOne, two\r\nThree"),
        ("a.jsonl", '{"Text": "One, two"}\n\n{"Text": "Three"}\n'),
        ("a.json", '[\n"One, two",\n"Three"\n]'),
        ("a.csv", 'id,text\n1,"One, two"\n,\n2,Three\n'),
        ("a.csv", "\ufeffID;TEXT\r\n1;One, two\r\n2;Three\r\n"),
    ],
)
def test_texts_from_a_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [item.text for item in read_texts(tmp_path / name)] == ["One, two", "Three"]


def test_each_file_of_a_folder_is_one_text(blank, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"One\ntwo")
    DocBin(docs=[blank("Three")]).to_disk(tmp_path / "b.spacy")
    assert [item.fields for item in read_texts(tmp_path)] == [
        {"file": "a.txt", "text": "One\ntwo"},
        {"text": "Three"},
    ]


def test_texts_are_streamed(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "One"}\n{"text": broken')
    stream = read_texts(tmp_path / "a.jsonl")
    assert next(stream).text == "One"
    with pytest.raises(SeeFewError, match=r"a\.jsonl:2"):
        next(stream)


def test_an_unusual_text_field_must_be_named(tmp_path):
    (tmp_path / "a.csv").write_text("id,Case Note\n1,One\n")
    with pytest.raises(SeeFewError, match="--text-field"):
        list(read_texts(tmp_path / "a.csv"))
    assert next(read_texts(tmp_path / "a.csv", text_field="Case Note")).text == "One"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=A1", " =A1", "'=A1"])
def test_text_in_a_csv_never_becomes_a_formula(blank, tmp_path, text):
    write_docs([(blank(text), {"text": text, "=name": text, "n": -3})], tmp_path / "a.csv", "csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        header, row = csv.reader(file)
    assert (header[1], row[:3]) == ("'=name", ["'" + text, "'" + text, "-3"])
    assert next(read_texts(tmp_path / "a.csv")).text == text


def test_a_csv_keeps_fields_that_only_later_records_have(blank, tmp_path):
    items = [(blank("a"), {"text": "a"}), (blank("b"), {"text": "b", "meta": {"k": 1}})]
    write_docs(items, tmp_path / "a.csv", "csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["meta"], json.loads(second["meta"])) == ("", {"k": 1})


@given(
    rows=st.lists(st.lists(st.sampled_from("XYZ"), max_size=3), max_size=30),
    shots=st.integers(1, 4),
    seed=st.integers(0, 9),
)
def test_sampling_is_seeded_disjoint_and_gives_each_label_its_shots(blank, rows, shots, seed):
    lines = [" ".join([f"n{i}", *(f"[a]({x})" for x in row)]) for i, row in enumerate(rows)]
    docs = read_examples(lines, blank).docs
    train, dev = sample_shots(docs, shots, seed=seed)
    assert (train, dev) == sample_shots(docs, shots, seed=seed)
    assert not {doc.text for doc in train} & {doc.text for doc in dev}
    total, drawn, held = (
        Counter(e.label_ for d in ds for e in d.ents) for ds in (docs, train, dev)
    )
    assert all(drawn[label] >= min(shots, total[label]) for label in total)
    assert all(held[label] >= min(shots, total[label] - drawn[label]) for label in total)
    assert len(train) <= shots * len(total)


def test_sampling_starts_with_the_rarest_label(blank):
    lines = [*(f"{i} [a](COMMON)" for i in range(20)), "[b](RARE) [c](COMMON)"]
    train, _ = sample_shots(read_examples(lines, blank).docs, 1)
    assert [doc.text for doc in train] == ["b c"]
