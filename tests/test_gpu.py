"""Each step has a process of its own, since spaCy's choice of device is global."""

import json
import subprocess
import sys

import pytest
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

from spacy_seefew.configs import load_config

from . import tiny
from .commands import SEEFEW, set_options
from .pipelines import QUICK, QUICK_PAPER, QUICK_STUDENT

pytestmark = pytest.mark.skipif(not (has_cupy_gpu and has_torch_cuda_gpu), reason="needs a GPU")


def python(*args):
    return subprocess.check_output([sys.executable, *map(str, args)], text=True, timeout=300)


def f1(model, data, gpu_id):
    scores = python("-m", "spacy_seefew", "evaluate", model, data, "--json", "--gpu-id", gpu_id)
    return json.loads(scores)["micro_f1"]


@pytest.mark.parametrize(("config", "settings"), [("default", QUICK), ("paper", QUICK_PAPER)])
def test_spacy_train_on_a_gpu_gives_a_pipeline_for_both_devices(config, settings, bert, tmp_path):
    data = tmp_path / "examples.txt"
    data.write_text(tiny.EXAMPLES[2])
    overrides = {"paths.train": str(data), "vars.encoder": bert, **settings}
    load_config(config, overrides).to_disk(tmp_path / "config.cfg", interpolate=False)
    python("-m", "spacy", "train", tmp_path / "config.cfg", "-o", tmp_path, "--gpu-id", 0)
    assert [f1(tmp_path / "model-last", data, gpu_id) for gpu_id in (0, -1)] == [
        pytest.approx(1)
    ] * 2


def test_a_cpu_pipeline_runs_on_a_gpu_in_bfloat16(saved):
    code = (
        "import spacy, sys; spacy.require_gpu(); nlp = spacy.load(sys.argv[1]);"
        "module = nlp.get_pipe('transformer').model.shims[0].encoder.module;"
        "print(module.device.type, module.dtype,"
        " [[(e.text, e.label_) for e in doc.ents] for doc in nlp.pipe(sys.argv[2:])])"
    )
    output = python("-c", code, saved, "", " ", *tiny.TEXTS)
    assert output.strip() == f"cuda torch.bfloat16 {[[], [], *tiny.ENTITIES]}"


def test_seefew_train_finds_the_gpu_by_itself(data, encoder, tmp_path):
    command = [*SEEFEW, "train", data, "--dev", data, *set_options(QUICK)]
    command += ["--encoder", encoder, "-o", tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Running on the CPU" not in result.stderr and "dev F1 100.0" in result.stderr


def test_a_student_from_a_gpu_runs_on_both_devices(saved, data, raw, tmp_path):
    options = ["--train", data, "-o", tmp_path / "student", *set_options(QUICK_STUDENT)]
    python("-m", "spacy_seefew", "distill", saved, raw, *options, "--gpu-id", 0)
    assert all(f1(tmp_path / "student", data, gpu_id) > 0.9 for gpu_id in (0, -1))


@pytest.mark.parametrize("method", ["ept", "melm"])
def test_augmentation_runs_on_a_gpu(method, data, encoder, tmp_path):
    options = ["--method", method, "--encoder", encoder, "--gpu-id", 0]
    python("-m", "spacy_seefew", "augment", data, tmp_path / "more.txt", *options)
    assert len((tmp_path / "more.txt").read_text().splitlines()) >= 10
