"""Notices when training on a new label leaves the old ones out."""

import warnings
from collections.abc import Iterable

from spacy.tokens import Doc

# Enough updates for every label of a few-shot set to have come up.
_PATIENCE = 20


class Rehearsal:
    """Watches a user's own training loop, where no one call sees all of the data."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        """labels: Those that were learned before a label was added."""
        self.unseen = set(labels)
        self.updates = 0

    def observe(self, docs: Iterable[Doc]) -> None:
        self.unseen -= {entity.label_ for doc in docs for entity in doc.ents}
        self.updates += 1
        if self.updates == _PATIENCE and self.unseen:
            warnings.warn(
                f"{_PATIENCE} updates since a label was added have held no "
                f"{', '.join(sorted(self.unseen))}, so see_few is forgetting that. Load the "
                "pipeline again, and train on the earlier examples along with the new ones.",
                stacklevel=4,
            )
