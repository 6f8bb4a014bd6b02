"""Building, training and inspecting pipelines on the tiny encoder."""

import spacy
from thinc.api import fix_random_seed

from spacy_seefew.data import read_examples
from spacy_seefew.examples import as_example
from spacy_seefew.loading import build_pipeline
from spacy_seefew.training.fit import train_all

from . import tiny

# A random encoder needs a higher rate than a pretrained one, and has no bias to make up for.
QUICK = {
    "training.optimizer.learn_rate": 0.003,
    "training.optimizer.head_rate": 0.01,
    "training.max_steps.scale": 30.0,
    "components.see_few.threshold": 0.15,
}
QUICK_STUDENT = {
    "training.optimizer.learn_rate": 0.003,
    "training.optimizer.head_rate": 0.01,
    "training.batcher.size": 16,
    "training.max_steps": 150,
}
QUICK_PAPER = {
    "training.optimizer.learn_rate": 0.003,
    "training.optimizer.head_rate": 0.01,
    "training.optimizer.bias_correction": True,
    "training.max_steps.epochs": 100,
    "components.see_few.model.proposer.dropout": 0.0,
    "components.see_few.model.entailer.dropout": 0.0,
}
LISTENER = {
    "@architectures": "spacy-transformers.TransformerListener.v1",
    "pooling": {"@layers": "reduce_mean.v1"},
}
SEE_FEW = {"model": {"tok2vec": LISTENER}, "threshold": 0.15}
# A tagger sums its gradient over tokens, which would take the tiny encoder over.
TAGGER = {
    "model": {"@architectures": "spacy.Tagger.v2", "tok2vec": LISTENER | {"grad_factor": 0.02}}
}


def build(encoder, config="default", **settings):
    """Settings are config paths, with __ for the dots."""
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    quick = QUICK_PAPER if config == "paper" else QUICK
    return build_pipeline(config, {"vars.encoder": encoder, **quick, **settings})


def bare(encoder, nlp=None, **config):
    nlp = nlp or spacy.blank("en")
    model = {"tok2vec": {"encoder": {"name": encoder}}}
    nlp.add_pipe("see_few", config={"model": model, "threshold": 0.15, **config})
    return nlp


def assemble(encoder, *names, stock=False):
    """A transformer and its listeners, put together by hand and not initialized."""
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy_seefew.Encoder.v1", "name": encoder}
    nlp.add_pipe("transformer", config={"model": {"name": encoder} if stock else model})
    for name in names:
        nlp.add_pipe(name, config=TAGGER if name == "tagger" else SEE_FEW)
    return nlp


def gold(nlp, lines=tiny.EXAMPLES):
    docs = read_examples(lines, nlp).docs
    for token in (token for doc in docs for token in doc):
        token.tag_ = "NAME" if token.is_title else "OTHER"
    return docs


def examples(nlp, lines=tiny.EXAMPLES):
    return [as_example(doc) for doc in gold(nlp, lines)]


def train(nlp, lines=tiny.EXAMPLES, dev=None):
    train_all(nlp, gold(nlp, lines), dev and gold(nlp, dev))
    return nlp


def start(nlp):
    """RETURNS: The examples, and an optimizer that is quick enough for a random encoder."""
    fix_random_seed(0)
    batch = examples(nlp)
    optimizer = nlp.initialize(lambda: batch)
    optimizer.learn_rate, optimizer.head_rate = 0.003, 0.01
    return batch, optimizer


def loop(nlp, steps, **options):
    batch, optimizer = start(nlp)
    optimizer.total_steps = steps
    for _ in range(steps):
        nlp.update(batch, sgd=optimizer, **options)
    return nlp


def found(nlp, texts=tiny.TEXTS):
    return [tiny.entities(doc) for doc in nlp.pipe(texts)]


def tags(nlp):
    return [[token.tag_ for token in doc] for doc in nlp.pipe(tiny.TEXTS)]


def encoder_of(nlp):
    return nlp.get_pipe("see_few").upstream.find_encoder(None)


def weights(module):
    return {name: weight.detach().clone() for name, weight in module.named_parameters()}


def changed(before, module):
    return {name for name, now in module.named_parameters() if not now.equal(before[name])}
