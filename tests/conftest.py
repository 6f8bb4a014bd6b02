import hypothesis
import pytest
import spacy
import torch

from spacy_seefew import distill

from . import tiny
from .pipelines import QUICK_STUDENT, bare, build, loop, train

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")
# More threads only slow the tiny encoder down.
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def float32_on_every_processor():
    """Tests that are about bfloat16 ask for it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spacy_seefew.network.checkpoints.has_fast_bfloat16", lambda: False)
        yield


@pytest.fixture(autouse=True)
def no_gpu(request, monkeypatch):
    if request.path.name != "test_gpu.py":
        monkeypatch.setattr("spacy_seefew.loading.has_torch_cuda_gpu", False)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("roberta"))


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    # Larger weights, so that [CLS] depends on the text from the start.
    sizes = {"initializer_range": 0.2, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    return tiny.save_encoder(tmp_path_factory.mktemp("bert"), "bert", **sizes)


@pytest.fixture(scope="session")
def trained(encoder):
    """A pipeline that knows the tiny corpus by heart. Tests that change it take `nlp`."""
    return train(build(encoder))


@pytest.fixture(scope="session")
def saved(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("pipeline")
    trained.to_disk(path)
    return path


@pytest.fixture
def nlp(saved):
    return spacy.load(saved)


@pytest.fixture(scope="session")
def embedded(encoder):
    """A trained see_few with its own encoder, as a bare add_pipe makes it."""
    return loop(bare(encoder), 120)


@pytest.fixture(scope="session")
def distilled(trained):
    return distill(trained, tiny.RAW, tiny.EXAMPLES, layers=1, settings=QUICK_STUDENT)


@pytest.fixture
def raw(tmp_path):
    path = tmp_path / "raw.txt"
    path.write_text("\n".join(tiny.RAW), encoding="utf-8")
    return path


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "examples.txt"
    path.write_text("\n".join(tiny.EXAMPLES), encoding="utf-8")
    return path
