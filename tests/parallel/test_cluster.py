import os
import pickle
import signal
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import distributed
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.drugs.store import Store
from clinvouch.errors import InputError, ServiceError, WorkspaceError
from clinvouch.llm import PrivacyError, Records
from clinvouch.parallel import Cluster, parcels, scheduler
from tests.drugs.labels import VELTRA, store
from tests.llm_servers import answer_batch, completion
from tests.parallel.conftest import Dask
from tests.parallel.jobs import Fatal, square
from tests.patients.records import answer, cohort


def squares(dask, folder, inputs=int):
    with Cluster(dask.address, keep=folder / "kept") as cluster:
        return list(cluster.map(partial(square, folder), range(4), inputs=inputs, patient_data=True))


def interrupted(dask, folder):
    """Finish three of four parts."""
    (folder / "3").touch()
    with pytest.raises(InputError, match="Not 3"):
        squares(dask, folder)
    for name in ("3", "tries"):
        (folder / name).unlink()
    return sorted((folder / "kept").iterdir())


def tries(folder):
    return sorted((folder / "tries").read_text().split())


@pytest.fixture
def predict(cli, indexed, tmp_path):
    data = cohort(tmp_path / "meds", 12).folder
    return partial(cli, "patients", "predict", "guo_los", "--data", data, "--format", "json")


def test_a_killed_worker_loses_and_doubles_no_row(dask, indexed, tmp_path):
    dataset = cohort(tmp_path / "meds")
    labels = patients.label("guo_los", dataset)
    model = patients.train("guo_los", dataset, labels)
    with Cluster(dask.address) as cluster:
        made = patients.predict(Fatal(model, tmp_path / "grave"), dataset, labels, cluster=cluster)
    assert dask.workers[int((tmp_path / "grave").read_text())].wait() == -signal.SIGKILL
    dask.add_worker()
    assert len(made) == 60
    assert made == patients.predict(model, dataset, labels)


def test_a_rerun_skips_finished_parts_and_then_removes_them(dask, tmp_path, caplog):
    assert [path.stat().st_mode & 0o777 for path in interrupted(dask, tmp_path)] == [0o600] * 3
    assert squares(dask, tmp_path) == [0, 1, 4, 9]
    assert tries(tmp_path) == ["3"]
    assert {"Squared 1.", "Skipped 3 of 4 parts, which an earlier run finished."} <= set(caplog.messages)
    assert not (tmp_path / "kept").exists()


def test_a_part_is_made_again_if_it_is_damaged_or_its_inputs_changed(dask, tmp_path):
    first, second, _ = interrupted(dask, tmp_path)
    first.write_bytes(second.read_bytes())
    assert squares(dask, tmp_path) == [0, 1, 4, 9]
    assert len(tries(tmp_path)) == 2
    interrupted(dask, tmp_path)
    squares(dask, tmp_path, inputs=str)
    assert len(tries(tmp_path)) == 4


def test_a_worker_that_sees_other_data_refuses(dask, tmp_path):
    with pytest.raises(WorkspaceError, match="other data"):
        squares(dask, tmp_path, inputs=os.getpid)


def test_a_local_cluster_writes_the_same_files(cli, predict, tmp_path):
    for name, options in {"here": [], "there": ["--cluster", "local"]}.items():
        assert predict("-o", tmp_path / f"{name}.parquet", *options).code == 0
    assert pq.read_table(tmp_path / "here.parquet") == pq.read_table(tmp_path / "there.parquet")
    assert (tmp_path / "here.evidence.jsonl").read_text() == (tmp_path / "there.evidence.jsonl").read_text()
    assert not list(tmp_path.glob(".*"))


def test_labels_drafts_and_claims_are_the_same(dask, cli, indexed, tmp_path):
    store(VELTRA)
    (tmp_path / "titles.csv").write_text("title\nGout\nAcne\n")
    (tmp_path / "texts.csv").write_text("text\nTake Veltra with food.\nVeltra treats migraine.\n")
    for command in (
        ["patients", "label", "guo_los", "--data", cohort(tmp_path / "meds").folder],
        ["valueset", "draft", "--from", tmp_path / "titles.csv", "--format", "json"],
        ["drugs", "verify", "--from", tmp_path / "texts.csv", "--format", "json"],
    ):
        assert cli(*command, "-o", tmp_path / "here").code == 0
        assert cli(*command, "-o", tmp_path / "there", "--cluster", dask.address).code == 0
        assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_workers_share_one_limit_on_calls_and_one_record(dask, predict, llm_server):
    alone = threading.Lock()

    def respond(request):
        assert alone.acquire(blocking=False), "Two calls were in flight."
        time.sleep(0.005)
        alone.release()
        return answer(request)

    llm_server.respond = respond
    there = predict("--llm", "openai:test", "--concurrency", 1, "--cluster", dask.address).json
    assert [each["status"] for each in there] == ["done"] * 12
    assert len(llm_server.requests) == (paid := Records().count_patient_data())
    assert predict("--llm", "openai:test").json == there
    assert len(llm_server.requests) == paid


def test_workers_share_one_token_cap(dask, predict, llm_server):
    llm_server.respond = lambda request: completion("{}", usage=(400, 100))
    capped = predict("--llm", "openai:test", "--token-cap", 3000, "--cluster", dask.address)
    assert "Stopped at the cap" in capped.err
    assert 0 < 500 * len(llm_server.requests) <= 3000


def test_workers_keep_the_rule_on_patient_data(dask, predict, llm_server, workspace, tmp_path):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    ask = partial(predict, "--llm", "openai:test", "--method", "direct", "--cluster", dask.address)
    assert ask("--batch-requests", requests).code == PrivacyError.exit_code
    assert not requests.exists()
    workspace.settings_path.write_text(f'approved_endpoints = ["{llm_server.url}"]')
    assert ask("--batch-requests", requests).code == 6
    assert len(answer_batch(requests, results, answer)) == 12
    assert [each["status"] for each in ask("--batch-results", results).json] == ["done"] * 12


def test_a_scheduler_on_loopback_does_not_vouch_for_its_workers(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(distributed.Client, "nthreads", lambda _: {"tcp://worker.invalid:4000": 1})
    with pytest.raises(PrivacyError, match=r"worker\.invalid"):
        squares(dask, tmp_path)
    assert not (tmp_path / "tries").exists()


def test_a_worker_on_another_host_opens_no_database_over_the_network(workspace, monkeypatch):
    mounts = [("/", "ext4"), ("/home", "nfs4"), ("/home/fast", "xfs")]
    paths = ["/home/a/drugs.sqlite", "/home/fast/drugs.sqlite", "/homely/drugs.sqlite"]
    assert [parcels.on_network(Path(path), mounts) for path in paths] == [True, False, False]
    monkeypatch.setattr(parcels, "on_network", lambda *_: True)
    parcel, _ = parcels.pack(Store(workspace).labels_named, int, workspace, "run")

    def error_on(host):
        done = parcels.work(replace(parcel, host=host), pickle.dumps([]), pickle.dumps({}))
        return pickle.loads(done).error

    assert error_on(parcel.host) is None
    assert "network file system" in str(error_on("another"))


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_a_scheduler_that_is_not_there_is_named(scheme, monkeypatch):
    monkeypatch.setattr(scheduler, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceError, match="Could not connect"):
            next(
                Cluster(f"{scheme}://127.0.0.1:{closed.getsockname()[1]}").map(
                    abs, [1], inputs=int, patient_data=True
                )
            )


def test_a_scheduler_that_dies_ends_the_run(tmp_path):
    with ExitStack() as resources:
        own = Dask(tmp_path, resources)
        own.add_worker()
        # The part itself kills the scheduler, so that no result can get through first.
        kill = partial(os.kill, own.scheduler.pid)
        with Cluster(own.address) as cluster, pytest.raises(ServiceError, match="was lost"):
            list(cluster.map(kill, [signal.SIGKILL], inputs=int, patient_data=False))


@pytest.mark.parametrize("address", ["", "host", "http://127.0.0.1:1", "tcp://127.0.0.1:port", "a@b:1"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="tls://host:8786"):
        Cluster(address)
