"""The parts of a self-contained page. Whatever comes from a user is escaped here."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from spacy.displacy.render import EntityRenderer
from spacy.tokens import Span

STYLE = f"<style>{Path(__file__).with_name('page.css').read_text(encoding='utf-8')}</style>"
# Even a slip in escaping could then run no script and fetch nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_ENTITY = '<mark class="entity" style="background: {bg}">{text}<b>{label}</b><i>{score}</i></mark>'
_COLOURS = ("#9fe3d8", "#ffd08a", "#c9b8ff", "#ffb3b3", "#b5e08f", "#a9d3ff", "#f5b8e4", "#e8e08a")


class Cell(NamedTuple):
    """heat: From 0 to 1."""

    text: str
    heat: float = 0.0


def page(title: str, parts: Iterable[str]) -> Iterator[str]:
    yield (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{escape(title)}</title>{STYLE}</head><body><div class="seefew">'
        f"{element('h1', title)}\n"
    )
    yield from parts
    yield "</div></body></html>\n"


def element(tag: str, text: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"


def shaded(tag: str, text: str, heat: float, title: str = "") -> str:
    attributes = f' style="background: rgba(255,140,40,{0.8 * heat:.2f})"' if heat >= 0.01 else ""
    attributes += f' title="{escape(title)}"' if title else ""
    return f"<{tag}{attributes}>{escape(text)}</{tag}>"


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], kind: str) -> str:
    head = "".join(element("th", name) for name in header)
    body = "".join(f"<tr>{''.join(shaded('td', *cell) for cell in row)}</tr>\n" for row in rows)
    return f'<div class="scroll"><table class="{kind}"><tr>{head}</tr>\n{body}</table></div>'


class Highlighter:
    """displaCy's entity view, with scores."""

    def __init__(self, labels: Sequence[str]) -> None:
        """labels: Those that should each have a colour of their own."""
        self._numbers = {label: i for i, label in enumerate(labels)}
        self._renderer = EntityRenderer({"template": _ENTITY})

    def __call__(self, stretch: Span, entities: Iterable[Span]) -> str:
        offset = stretch.start_char if len(stretch) else 0
        spans = []
        for entity in entities:
            score = entity._.score
            number = self._numbers.get(entity.label_, zlib.crc32(entity.label_.encode()))
            params = {
                "score": "" if score is None else f"{score:.2f}",
                "bg": _COLOURS[number % len(_COLOURS)],
            }
            start, end = entity.start_char - offset, entity.end_char - offset
            # displaCy escapes the text, but not the label.
            label = escape(entity.label_)
            spans.append({"start": start, "end": end, "label": label, "params": params})
        return self._renderer.render_ents(stretch.text, spans, None)
