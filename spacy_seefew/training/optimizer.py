"""AdamW for PyTorch weights, behind thinc's optimizer interface."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
from spacy.language import DEFAULT_CONFIG, Language
from spacy.util import registry
from thinc.api import Optimizer
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ..configs import load_config
from ..errors import SeeFewError
from ..network.model import Network

# Above this, fine-tuning wrecks a pretrained encoder.
_MAX_SAFE_RATE = 1e-4
_OPEN_ENDED_WARMUP = 10


@registry.optimizers("spacy_seefew.AdamW.v1")
class AdamW(Optimizer):
    """Fused AdamW with one gradient norm for the encoder and the stages.

    Our models step through `take_step`. Others in the pipeline call it like any thinc optimizer.
    """

    def __init__(
        self,
        *,
        learn_rate: float,
        head_rate: float,
        warmup: float,
        total_steps: int | str | None,
        L2: float,
        eps: float,
        grad_clip: float,
        bias_correction: bool,
    ) -> None:
        """Create the optimizer.

        learn_rate, head_rate: The peak rates of pretrained weights and of new ones.
        warmup: The share of `total_steps` over which the rates rise, before they fall to zero.
        total_steps: None keeps the rates up after a short warm-up, for a loop of unknown length.
        """
        if isinstance(total_steps, str):
            # nlp.initialize and nlp.resume_training leave "${training.max_steps}" unresolved.
            total_steps = None
        if total_steps is not None and total_steps < 1:
            raise SeeFewError(
                f"training.max_steps must be 1 or more, not {total_steps}. To train by epochs, "
                "leave it as it is and set training.max_steps.epochs or training.max_epochs."
            )
        super().__init__(learn_rate, L2=L2, eps=eps, grad_clip=grad_clip, use_averages=False)
        self.head_rate = head_rate
        self.warmup = warmup
        self.total_steps = total_steps
        self.bias_correction = bias_correction

    def schedule(self, step: int) -> float:
        """The share of the full rate, for steps counted from 0."""
        if self.total_steps is None:
            return min(1.0, (step + 1) / _OPEN_ENDED_WARMUP)
        rise = max(self.warmup * self.total_steps, 1)
        fall = (self.total_steps - step) / max(self.total_steps - rise, 1)
        return max(0.0, min(1.0, (step + 1) / rise, fall))

    def __call__(self, key: tuple[int, str], weights: Any, gradient: Any, **kwargs: Any) -> Any:
        # A stock transformer names its weights by module path. thinc's own layers use "W" and "b".
        scale = 1.0 if "." in key[1] else self.head_rate / self.learn_rate
        return super().__call__(
            key, weights, gradient, lr_scale=scale * self.schedule(self.nr_update[key])
        )


@cache
def _open_ended_config() -> Mapping[str, Any]:
    """Read once: another kind of optimizer needs it at every step."""
    return load_config()["training"]["optimizer"] | {"total_steps": None}


def use_safe_default(nlp: Language) -> None:
    """Have `nlp.initialize` return our optimizer in place of spaCy's default, Adam at 1e-3."""
    if nlp.config["training"]["optimizer"] == DEFAULT_CONFIG["training"]["optimizer"]:
        nlp.config["training"]["optimizer"] = dict(_open_ended_config())


class _State(NamedTuple):
    """bfloat16 is too coarse to add small updates to, so they go to a float32 copy."""

    weight: Tensor
    mean: Tensor
    square: Tensor


def has_gradient(module: nn.Module) -> bool:
    return any(p.grad is not None and p.grad.any() for p in module.parameters())


@torch.no_grad()
def take_step(optimizer: Optimizer, encoder: nn.Module | None, heads: Sequence[nn.Module]) -> None:
    """Update the weights that have gradients, and clear those.

    The moments live in the thinc optimizer's own tables, so they go when it goes. Another kind of
    optimizer lends its settings, but never a rate that is unsafe for the encoder.
    """
    pretrained = set(encoder.parameters() if encoder else ())
    networks = [head for head in heads if isinstance(head, Network)]
    pretrained.update(p for network in networks for p in network.entailer.pretrained())
    modules: Iterable[nn.Module] = [*filter(None, [encoder]), *heads]
    weights = [p for module in modules for p in module.parameters() if p.grad is not None]
    if not weights:
        return
    own = optimizer if isinstance(optimizer, AdamW) else _adapt(optimizer)
    states: dict[Any, Any] = optimizer.mom1
    counts: dict[Any, int] = optimizer.nr_update
    share = own.schedule(max(counts[p] for p in weights))
    grads: list[Any] = [p.grad for p in weights]
    norm = torch.stack(torch._foreach_norm(grads)).float().norm()
    shrink = (norm / own.grad_clip).clamp_min(1) if own.grad_clip else None

    groups: dict[Any, list[Tensor]] = {}
    for i, p in enumerate(weights):
        counts[p] = count = counts[p] + 1
        if p not in states:
            states[p] = _State(p.data.float(), *torch.zeros(2, *p.shape, device=p.device))
        # A GPU wants few calls. A CPU wants one tensor at a time, while it is still in the cache.
        groups.setdefault((p in pretrained, p.ndim > 1, count, p.is_cpu and i), []).append(p)
    for (is_pretrained, decays, count, _), group in groups.items():
        copies, means, squares = map(list, zip(*(states[p] for p in group), strict=True))
        # After enough steps, the bias correction is 1.
        step = torch.full(
            (len(group),), count - 1.0 if own.bias_correction else 1e6, device=norm.device
        )
        adamw(
            copies,
            [p.grad.float() for p in group if p.grad is not None],
            means,
            squares,
            [],
            list(step),
            fused=True,
            grad_scale=shrink,
            amsgrad=False,
            beta1=own.b1,
            beta2=own.b2,
            lr=share * (own.learn_rate if is_pretrained else own.head_rate),
            weight_decay=own.L2 * decays,
            eps=own.eps,
            maximize=False,
        )
        torch._foreach_copy_(group, copies)
        for weight in group:
            weight.grad = None


def _adapt(optimizer: Optimizer) -> AdamW:
    config = dict(_open_ended_config())
    del config["@optimizers"]
    if optimizer.learn_rate <= _MAX_SAFE_RATE:
        config["head_rate"] *= optimizer.learn_rate / config["learn_rate"]
        config["learn_rate"] = optimizer.learn_rate
    config.update(L2=optimizer.L2, grad_clip=optimizer.grad_clip)
    return AdamW(**config)
