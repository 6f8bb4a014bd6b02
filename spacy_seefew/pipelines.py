"""Finding, running and moving the see_few component of a whole pipeline."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from copy import deepcopy
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model_from_config, minibatch, registry

from .component import SeeFew
from .data.align import check_text
from .data.texts import Text, chunk_texts
from .errors import SeeFewError
from .network.decode import Candidates
from .private import forgetting


def find_component(nlp: Language, name: str | None = None) -> SeeFew:
    found = {n: pipe for n, pipe in nlp.pipeline if isinstance(pipe, SeeFew) and name in (n, None)}
    if len(found) > 1:
        raise SeeFewError(f"There are several see_few components. Pass one as name=: {[*found]}")
    if not found:
        raise SeeFewError(
            f"The pipeline has no {name or 'see_few'} component. Add it with "
            'nlp.add_pipe("see_few").'
        )
    return next(iter(found.values()))


def list_components(nlp: Language) -> list[SeeFew]:
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SeeFew)]


def list_others(nlp: Language) -> list[str]:
    """The names of the components that are neither see_few nor its transformer."""
    component = find_component(nlp)
    own = component, component.upstream.component
    return [name for name, pipe in nlp.components if pipe not in own]


def annotate(
    nlp: Language, docs: Iterable[Doc | str], disable: Iterable[str] = ()
) -> Iterator[tuple[Doc, Candidates | None]]:
    """Run a pipeline. Yield each doc with the first see_few's candidates for it, or None."""
    names, disable = nlp.pipe_names, list(disable)
    component = next(iter(list_components(nlp)), None)
    if component is None:
        yield from ((doc, None) for doc in nlp.pipe(docs, disable=disable))
        return
    at = names.index(component.name)
    for batch in minibatch(nlp.pipe(docs, disable=disable + names[at:]), nlp.batch_size):
        candidates = component.predict(batch)
        component.set_annotations(batch, candidates)
        rest = nlp.pipe(batch, disable=disable + names[: at + 1])
        yield from zip(rest, candidates, strict=True)


def pipe_texts(
    nlp: Language, texts: Iterable[Text], pipe: Callable[[list[str]], Iterable] | None = None
) -> Generator[tuple[Any, Text], None, None]:
    """Run a pipeline in flat memory. A Doc is valid only until the next one is asked for.

    pipe: What to call in place of `nlp.pipe`.
    """
    for chunk in chunk_texts(texts):
        for item in chunk:
            check_text(item.text, item.where, nlp)
        with forgetting(nlp):
            yield from zip((pipe or nlp.pipe)([item.text for item in chunk]), chunk, strict=True)


def forget_scores(nlp: Language) -> None:
    """Drop entity scores that were measured before the pipeline changed."""
    for key in ("ents_f", "ents_p", "ents_r", "ents_per_type"):
        nlp.meta.get("performance", {}).pop(key, None)


def copy_pipeline(nlp: Language) -> Language:
    copy = load_model_from_config(nlp.config, auto_fill=True, meta=deepcopy(nlp.meta))
    return copy.from_bytes(nlp.to_bytes())


def share_tokenizer(source: Language, target: Language) -> None:
    """Have `target` split texts as `source` does, now and after it is saved."""
    block = source.config.interpolate()["nlp"]["tokenizer"]
    target.config["nlp"]["tokenizer"] = block
    target.tokenizer = registry.resolve({"tokenizer": block})["tokenizer"](target)
    if hasattr(source.tokenizer, "to_bytes"):
        target.tokenizer.from_bytes(source.tokenizer.to_bytes(exclude=["vocab"]))
    target.max_length = source.max_length


def graft(trained: Language, base: Language) -> Language:
    """Move the see_few of `trained` to the end of `base`, or to the place of the one it has.

    RETURNS: `base`.
    """
    component = find_component(trained)
    if transformer := component.upstream.component:
        trained.replace_listeners(transformer.name, component.name, ["model.tok2vec"])
    name, place = component.name, {}
    if list_components(base):
        old = find_component(base)
        name, unused = old.name, old.upstream.component
        if unused and unused.listening_components == [name]:
            base.remove_pipe(unused.name)
        place = {"before": base.component_names.index(name)}
        base.remove_pipe(name)
    options: Any = place if place.get("before") != len(base.component_names) else {}
    with warnings.catch_warnings():
        # About word vectors, which see_few does not read.
        warnings.filterwarnings("ignore", r"\[W113\]")
        base.add_pipe(component.name, name, source=trained, **options)
    forget_scores(base)
    component.join(base)
    base.batch_size = min(base.batch_size, trained.batch_size)
    return base
