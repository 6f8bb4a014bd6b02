"""Every format gives the same examples, however the file was saved."""

import pickle
import unicodedata

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_seefew import SeeFewError
from spacy_seefew.data import read_examples, read_labels, read_tag_names
from spacy_seefew.data.records import Kind

from ..tiny import entities
from . import exports

examples = st.lists(exports.example(), min_size=1, max_size=3)
PLAIN = [(["Ada", "flew", "to", "São", "Paulo", "today"], [(0, 1, "PER"), (3, 5, "LOC")])]
SAVED = {
    "as written": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n"),
    "empty rows": lambda text: "\n\n" + text + "\n \n\n",
}


def contents(dataset):
    return [
        (doc.text, [(e.start_char, e.end_char, e.label_) for e in doc.ents]) for doc in dataset.docs
    ]


def kinds(dataset):
    return [note.kind for note in dataset.notes]


@pytest.mark.parametrize("export", exports.EXPORTS)
@settings(max_examples=25)
@given(examples=examples, saved=st.sampled_from(list(SAVED)))
def test_every_export_is_recognized_and_read(read, export, examples, saved):
    content = SAVED[saved](exports.EXPORTS[export](examples))
    assert contents(read(content)) == exports.expected(examples)


@settings(max_examples=10)
@given(examples=examples)
def test_a_docbin_is_recognized_and_read(read, examples):
    assert contents(read(exports.docbin(examples))) == exports.expected(examples)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("annotation_id,id,label,text", "Annotation ID,ID,Label,TEXT"),
        lambda text: "sep=,\n" + text,
        lambda text: ",,,\n" + text + ",,,\n",
        lambda text: (
            text.replace("_id,id,label,", "_id, id, label, ")
            .replace("1,0,", "1, 0, ")
            .replace(",Ada", ", Ada")
        ),
    ],
)
def test_tables_as_spreadsheets_and_people_write_them(read, change):
    content = change(exports.label_studio_csv(PLAIN))
    assert contents(read(content, "data.csv")) == exports.expected(PLAIN)


def test_a_title_above_a_table_is_named_as_the_cause(read):
    with pytest.raises(SeeFewError, match="first row must name the columns"):
        read("My export\n" + exports.label_studio_csv(PLAIN), "data.csv")


@pytest.mark.parametrize("export", ["prodigy", "doccano", "label studio csv", "inline"])
def test_accents_that_were_decomposed_after_labelling(read, export):
    (doc,) = read(unicodedata.normalize("NFD", exports.EXPORTS[export](PLAIN))).docs
    assert entities(doc) == [("Ada", "PER"), ("Sa\u0303o Paulo", "LOC")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(read, encoding):
    content = exports.inline(PLAIN).encode(encoding)
    with pytest.raises(SeeFewError, match="--encoding"):
        read(content)
    assert contents(read(content, encoding=encoding)) == exports.expected(PLAIN)


def test_iob1_separates_neighbours(read):
    (doc,) = read("Ada I-PER\nBen B-PER\nOkoro I-PER\nOslo I-LOC\nleft O\n").docs
    assert entities(doc) == [("Ada", "PER"), ("Ben Okoro", "PER"), ("Oslo", "LOC")]


def test_chinese_tokens_are_joined_without_spaces(tmp_path):
    (tmp_path / "zh.txt").write_text("在 O\n北 B-LOC\n京 I-LOC\n", encoding="utf-8")
    dataset = read_examples(tmp_path / "zh.txt", spacy.blank("zh"))
    assert contents(dataset) == [("在北京", [(1, 3, "LOC")])]


def test_a_folder_of_several_formats(blank, tmp_path):
    files = {
        "a.conll": exports.EXPORTS["iob2"](PLAIN),
        "b.txt": "Ada flew\r\nto Oslo.",
        "b.ann": "T1\tLOC 13 17\tOslo\nT2\tPER 0 3\tAda\nR1\tGoes Arg1:T2 Arg2:T1\n",
        "raw.txt": "Nobody has labelled Ben.",
        "annotation.conf": "[entities]",
        ".hidden": "\0",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode())
    dataset = read_examples(tmp_path, blank)
    brat = (files["b.txt"], [(0, 3, "PER"), (13, 17, "LOC")])
    assert contents(dataset) == [*exports.expected(PLAIN), brat]
    assert kinds(dataset) == [Kind.OTHER_FILE, Kind.NO_SPANS]


def test_only_accepted_prodigy_tasks_are_examples(read):
    rows = [
        {"text": answer, "spans": [], "answer": answer} for answer in ("reject", "accept", "ignore")
    ]
    assert contents(read(rows)) == [("accept", [])]


def test_only_finished_label_studio_tasks_are_examples(read):
    prediction = {"result": [{"value": {"start": 0, "end": 3, "labels": ["X"]}}]}
    tasks = [
        {"data": {"text": "skipped"}, "annotations": [{"was_cancelled": True, "result": []}]},
        {"data": {"text": "new"}, "annotations": [], "predictions": [prediction]},
        {"data": {"text": "done"}, "annotations": [{"result": []}], "predictions": [prediction]},
    ]
    dataset = read(tasks)
    assert contents(dataset) == [("done", [])]
    assert kinds(dataset) == [Kind.REJECTED, Kind.UNLABELLED]


def test_rows_that_may_be_unlabelled_are_counted_or_kept(read):
    rows = [{"text": "Ada", "label": [[0, 3, "PER"]]}, {"text": "Ben", "label": []}]
    assert kinds(read(rows)) == [Kind.NO_SPANS]
    assert [len(read(rows, keep_empty=keep).docs) for keep in (False, True)] == [1, 2]


def test_integer_tags_need_their_names(read, tmp_path):
    rows = [{"tokens": ["To", "New", "Delhi"], "ner_tags": [0, 1, 2]}]
    with pytest.raises(SeeFewError, match="--labels"):
        read(rows)
    (tmp_path / "tags.json").write_text('["O", "B-LOC", "I-LOC"]')
    dataset = read(rows, labels=read_tag_names(tmp_path / "tags.json"))
    assert entities(dataset.docs[0]) == [("New Delhi", "LOC")]
    assert read_labels(tmp_path / "tags.json") == {"LOC": ""}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.json", '\ufeff{"LOC": "place", "NO": null}'),
        ("labels.yml", "LOC: place\r\nNO:\r\n"),
        ("types.json", '{"entities": {"None": {}, "LOC": {"template": "place"}, "NO": {}}}'),
    ],
)
def test_label_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_labels(tmp_path / name) == {"LOC": "place", "NO": ""}


def test_the_format_can_be_named(read):
    assert contents(read("Plan B\nVitamin O", format="inline")) == [
        ("Plan B", []),
        ("Vitamin O", []),
    ]
    with pytest.raises(SeeFewError, match="Use one of conll"):
        read("", format="xml")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[Ada](PER) flew.\nTo [Oslo](LOC", r"data.txt:2: broken markup"),
        ("[Ada](PER) flew to [Oslo] (LOC)", r"data.txt:1: broken markup"),
        ('{"text": "a", "label": []}\n{"text": "b", ', r"data.txt:2: not valid JSON"),
        ("Ada B-PER\nflew O\nto\nOslo B-LOC\n", r"data.txt:3: expected 2 columns"),
        ('{"tokens": ["a", "b"], "ner_tags": ["O"]}', r"data.txt:1: 2 tokens but 1 tags"),
    ],
)
def test_a_broken_file_names_its_line(read, content, message):
    with pytest.raises(SeeFewError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["data.pkl", "data.spacy", "data.json", "data.csv"])
def test_reading_runs_nothing(read, name, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    content = pickle.dumps(Payload())
    if name == "data.csv":
        content = f"text,label\nAda,\"[(open('{tmp_path / 'ran'}', 'w'), 3, 'PER')]\""
    with pytest.raises(SeeFewError):
        read(content, name)
    assert not (tmp_path / "ran").exists()
