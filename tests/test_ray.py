import datetime
import ipaddress
import json
import math
import os
import subprocess
from contextlib import suppress
from itertools import cycle, islice
from threading import Event, Thread

import psutil
import pyarrow
import pyarrow.parquet
import pytest

from spacy_seefew import SeeFewError

from .commands import SEEFEW, run


def survey(process):
    """RETURNS: The command line of each process under this one, and the addresses listened on."""
    commands, addresses = {}, set()
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            commands[child] = " ".join(child.cmdline())
            addresses |= {c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"}
    return commands, {ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in addresses}


def feed(pipe, lines, go_on):
    """Hold the last records back, so that the job cannot end before a worker is killed."""
    with pipe.open("w") as file:
        file.writelines(lines[:-500])
        file.flush()
        go_on.wait(timeout=180)
        file.writelines(lines[-500:])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Needs named pipes.")
def test_ray_equals_one_process_though_a_worker_is_killed(distilled, tmp_path):
    distilled.nlp.to_disk(model := tmp_path / "model")
    texts = islice(cycle(["Jonas likes", "assam", "Oslo", "the shop", ""]), 6000)
    records = [json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts)]
    # In a process of its own too, as this one is held to float32.
    alone = [*SEEFEW, "predict", model, "-"]
    wanted = subprocess.check_output(alone, input="".join(records), text=True).splitlines()
    assert len(wanted) == 6000 and any("score" in line for line in wanted)
    os.mkfifo(pipe := tmp_path / "texts.jsonl")
    Thread(target=feed, args=(pipe, records, killed := Event()), daemon=True).start()
    command = [*SEEFEW, "predict", model, pipe, "--ray", "local", "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        commands, addresses = survey(process)
        (worker,) = (child for child, line in commands.items() if "_Worker" in line)
        assert worker.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
        worker.kill()
        killed.set()
        lines = (first + process.stdout.read()).splitlines()
    assert process.returncode == 0 and lines == wanted
    assert addresses and all(address.is_loopback for address in addresses)
    assert not any("dashboard.py" in line for line in commands.values())


def test_a_bad_record_is_named_and_nothing_is_written(saved, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    pyarrow.parquet.write_table(pyarrow.table({"text": ["Porto"]}), folder / "a.parquet")
    (folder / "texts.jsonl").write_text('{"text": "Oslo"}\n{"text": \n')
    command = [*SEEFEW, "predict", saved, folder, "-o", tmp_path / "out.jsonl"]
    result = subprocess.run(
        [*command, "--ray", "local", "--workers=1"], capture_output=True, text=True
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "texts.jsonl:2: not valid JSON" in result.stderr
    assert not (tmp_path / "out.jsonl").exists()


def test_parquet_columns_of_any_type_pass_through(saved, tmp_path):
    row = {"text": b"Jonas likes assam", "day": datetime.date(2020, 1, 2), "n": math.nan}
    (folder := tmp_path / "spark").mkdir()
    (folder / "_SUCCESS").touch()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), folder / "part-0.parquet")
    run("predict", saved, folder, "-o", tmp_path / "out.spacy")
    record = json.loads(run("predict", saved, tmp_path / "out.spacy").stdout)
    del record["ents"]
    assert record == {"text": "Jonas likes assam", "day": "2020-01-02", "n": None}


def test_a_damaged_parquet_file_is_named(saved, tmp_path):
    (tmp_path / "texts.parquet").write_text("text\nOslo")
    with pytest.raises(SeeFewError, match="damaged or not Parquet"):
        run("predict", saved, tmp_path / "texts.parquet")
