"""Defaults that depend on the language."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .errors import SeeFewError

if TYPE_CHECKING:
    from spacy.language import Language

_MULTILINGUAL = "FacebookAI/xlm-roberta-base"
_ENCODERS = {
    "default": {"en": "FacebookAI/roberta-base", "zh": "google-bert/bert-base-chinese"},
    "paper": {"en": "google-bert/bert-base-uncased", "zh": "google-bert/bert-base-chinese"},
}

_SHORT_FORMS = {
    "per": "person",
    "pers": "person",
    "org": "organization",
    "loc": "location",
    "gpe": "country city",
    "misc": "miscellaneous",
    "norp": "nationality",
    "fac": "building",
    "nam": "name",
    "nom": "noun",
    "prod": "product",
    "addr": "address",
    "qty": "quantity",
    "num": "number",
    "tel": "telephone",
    "dob": "birth date",
}


@dataclass(frozen=True)
class Wording:
    """How a language says what a mention is.

    hypothesis: The sentence that claims a label.
    nothing: Words that describe a span that is not an entity.
    denial: What follows a mention to say that it is not an entity.
    short_forms: Plain words for the usual abbreviations in label names.
    """

    hypothesis: str = "{mention} is a {label}."
    nothing: str = "word thing"
    denial: str = "is not an entity."
    short_forms: dict[str, str] = field(default_factory=_SHORT_FORMS.copy)


_CHINESE_SHORT_FORMS = {
    "per": "人",
    "person": "人",
    "org": "组织",
    "loc": "地方",
    "gpe": "国家城市",
    "misc": "其他",
    "nam": "名",
    "nom": "类",
}
_WORDINGS = {
    "zh": Wording("{mention}是{label}。", "词 东西", "不是命名实体。", _CHINESE_SHORT_FORMS),
    "ja": Wording("{mention}は{label}です。", "言葉 もの", "は固有表現ではない。"),
    "de": Wording("{mention} ist ein {label}.", "Wort Ding", "ist keine Entität."),
    "es": Wording("{mention} es un {label}.", "palabra cosa", "no es una entidad."),
    "fr": Wording("{mention} est un {label}.", "mot chose", "n'est pas une entité."),
    "it": Wording("{mention} è un {label}.", "parola cosa", "non è un'entità."),
    "nl": Wording("{mention} is een {label}.", "woord ding", "is geen entiteit."),
    "pt": Wording("{mention} é um {label}.", "palavra coisa", "não é uma entidade."),
    "ru": Wording("{mention} это {label}.", "слово вещь", "не является сущностью."),
}


def blank_pipeline(lang: str) -> "Language":
    import spacy

    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise SeeFewError(
            f"Cannot load the language '{lang}'. Use a code such as en, de or zh, or xx for any "
            f"language. {error}"
        ) from None


def choose_encoder(lang: str, family: str = "default") -> str:
    return _ENCODERS[family].get(lang, _MULTILINGUAL)


def choose_wording(lang: str) -> Wording:
    """Other languages get English, which a multilingual encoder reads beside their own."""
    return _WORDINGS.get(lang, Wording())
