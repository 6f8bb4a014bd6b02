"""What can be set about augmentation. The defaults are those of Yu et al. 2023."""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from ..errors import SeeFewError


@dataclass(frozen=True)
class Settings:
    """See docs/augmentation.md.

    min_steps: Twenty epochs of a few-shot set would be only twenty updates.
    """

    method: Literal["ept", "melm", "swap"] = "ept"
    rounds: int = 3
    seed: int = 0
    encoder: str = "FacebookAI/xlm-roberta-base"
    epochs: int = 20
    min_steps: int = 50
    learn_rate: float = 1e-5
    top_k: int = 5
    label_embedding: Literal["words", "random", "none"] = "words"
    position_embedding: Literal["relative", "absolute", "none"] = "relative"
    alpha: float = 0.01
    beta: float = 0.005

    @classmethod
    def parse(cls, given: dict[str, Any]) -> "Settings":
        """Check names and values. None stands for the default."""
        kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if name not in kinds:
                raise SeeFewError(f"Augmentation has no '{name}'. It has: {', '.join(kinds)}.")
            kind, least = kinds[name], {"rounds": 1, "top_k": 2}.get(name, 0)
            if get_origin(kind) is Literal:
                valid, wanted = value in get_args(kind), " or ".join(get_args(kind))
            elif kind is str:
                valid, wanted = isinstance(value, str), "a model's name or folder"
            else:
                valid = isinstance(value, int | kind) and value >= least
                wanted = f"a {'whole ' * (kind is int)}number of {least} or more"
            if not valid:
                raise SeeFewError(f"Augmentation's {name} cannot be {value!r}. Use {wanted}.")
        return cls(**given)
