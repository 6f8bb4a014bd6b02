"""The one test that downloads a model."""

import spacy

from spacy_seefew import fit

from .tiny import entities

EXAMPLES = [
    "She takes [metformin](DRUG) daily.",
    "[Anna](PERSON) stopped [warfarin](DRUG).",
    "Give [ibuprofen](DRUG) to [Tom Hall](PERSON).",
    "We called [Priya](PERSON) today.",
    "[Aspirin](DRUG) helped him sleep.",
]


def test_a_bare_component_finds_entities_that_it_has_not_seen():
    nlp = spacy.blank("en")
    nlp.add_pipe("see_few", config={"descriptions": {"DRUG": "drug medicine pill"}})
    fit(nlp, EXAMPLES, steps=20)
    doc = nlp("Yesterday Marta started amoxicillin. He takes insulin with food.")
    assert entities(doc) == [("Marta", "PERSON"), ("amoxicillin", "DRUG"), ("insulin", "DRUG")]
