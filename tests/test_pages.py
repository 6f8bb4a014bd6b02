import os
import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span

from spacy_seefew import explain
from spacy_seefew.report.mistakes import Kind, count_confusions, find_mistakes
from spacy_seefew.report.scores import Outcome

from . import tiny
from .commands import run
from .pipelines import build, start

HOSTILE = "<script>document.title='run'</script><img src=x onerror=\"alert(1)\"> {bg} &amp;"
VOCAB = spacy.blank("en").vocab


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(html)
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)

    def is_inert(self):
        allowed = {"class", "style", "title", "open", "lang", "charset", "http-equiv", "content"}
        return self.attributes <= {*allowed, "name"} and not self.tags.keys() & {"script", "img"}


@pytest.fixture
def hostile(nlp, tmp_path):
    """A pipeline whose label for people is markup, and an evaluation page that it made."""
    nlp.get_pipe("see_few").cfg["labels"][1] = HOSTILE
    nlp.to_disk(tmp_path / "model")
    examples = tmp_path / "gold.txt"
    examples.write_text(f"[Jonas](<img src=y>) likes assam with milk. {HOSTILE}")
    run("evaluate", tmp_path / "model", examples, "--html", tmp_path / "page.html")
    return nlp, tmp_path / "page.html"


def test_explain_shows_entities_seeds_and_candidates(nlp):
    result = explain(nlp, " Jonas likes  assam with milk.")
    page = Page(result.html)
    assert page.tags["mark"] == len(result.doc.ents) == 2
    assert f"{result.doc.ents[0]._.score:.2f}" in page.texts
    assert {"Kept as PERSON", "Kept as TEA", "Not an entity", "CITY"} <= set(page.texts)
    seeds = dict(reversed(pair) for pair in re.findall(r'title="([\d.]+)">(\w+)<', result.html))
    assert float(seeds["likes"]) < 0.5 < min(float(seeds["Jonas"]), float(seeds["assam"]))
    assert result.fragment in result._repr_html_() and "<html" not in result._repr_html_()
    assert not Page(explain(nlp, "").html).tags["table"]


def test_the_papers_model_is_explained_too(bert):
    nlp = build(bert, "paper", vars__alpha=0.0, vars__expanding=False)
    start(nlp)
    assert Page(explain(nlp, tiny.TEXTS[2]).html).tags["tr"] > 1


def test_users_text_and_labels_stay_text(hostile, tmp_path):
    nlp, evaluation = hostile
    text = f"Jonas likes assam with milk. {HOSTILE}"
    predicted = run("predict", tmp_path / "model", "-", "--output-format=html", input=text).stdout
    for html in (explain(nlp, text).html, predicted, evaluation.read_text()):
        page = Page(html)
        assert page.is_inert() and HOSTILE in page.texts


def test_the_evaluation_page_groups_mistakes(saved, tmp_path):
    lines = [
        "[Jonas](CITY) likes assam with [milk](TEA).",
        "[Mira](PERSON) Tan brewed [oolong](TEA) in [Taipei](CITY).",
    ]
    (tmp_path / "gold.txt").write_text("\n".join(lines))
    result = run("evaluate", saved, tmp_path / "gold.txt", "--html", tmp_path / "page.html")
    texts = Page((tmp_path / "page.html").read_text()).texts
    assert {f"{kind.value} (1)" for kind in Kind} <= set(texts)
    assert "40.0" in texts and "40.0" in result.stdout


@st.composite
def marked(draw):
    doc = Doc(VOCAB, words=["w"] * 8)
    cuts = sorted(draw(st.sets(st.integers(0, 8))))
    labels = [draw(st.sampled_from(["A", "B", None])) for _ in cuts[1:]]
    doc.set_ents([Span(doc, *x) for x in zip(cuts, cuts[1:], labels, strict=False) if x[2]])
    return doc


@given(marked(), marked())
def test_every_wrong_entity_is_in_one_mistake(gold, doc):
    def keys(entities):
        return sorted((e.start, e.end, e.label_) for e in entities)

    right = set(keys(gold.ents)) & set(keys(doc.ents))
    mistakes = list(find_mistakes(gold.ents, doc.ents))
    assert sorted([*right, *keys(e for m in mistakes for e in m.gold)]) == keys(gold.ents)
    assert sorted([*right, *keys(e for m in mistakes for e in m.predicted)]) == keys(doc.ents)
    counts = count_confusions([Outcome(gold, doc, None)])
    assert counts["A", "A"] + counts["B", "B"] == len(right)
    assert counts["A", "B"] + counts["B", "A"] == sum(m.kind is Kind.WRONG_LABEL for m in mistakes)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Needs chromium on the PATH.")
def test_a_browser_shows_the_page_and_runs_nothing(hostile, tmp_path):
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}", "host-resolver-rules=MAP * ~NOTFOUND"]
    # Chromium does not start as root with its sandbox.
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), hostile[1].as_uri()]
    html = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    page = Page(html)
    assert "<title>Evaluation</title>" in html and page.is_inert()
    assert HOSTILE in page.texts and page.tags["mark"] >= 2
