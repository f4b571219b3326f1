"""Patient work on a remote scheduler. Every process is on loopback, which is made to pass for remote."""

from contextlib import ExitStack
from functools import partial

import distributed
import pytest
from dask import config

from clinvouch import patients
from clinvouch.errors import ServiceError
from clinvouch.llm import PrivacyError
from clinvouch.parallel import Cluster, scheduler
from tests.parallel.conftest import Dask
from tests.patients.records import cohort


@pytest.fixture(autouse=True)
def remote(monkeypatch):
    monkeypatch.setattr(scheduler, "is_loopback", lambda _: False)


def certificates(folder):
    """A new authority, and a certificate of it with its key, as files."""
    made = distributed.Security.temporary()
    (folder / "ca.pem").write_text(made.tls_ca_file)
    (folder / "client.pem").write_text(made.tls_client_key + made.tls_client_cert)
    return str(folder / "ca.pem"), str(folder / "client.pem")


def using(authority, certificate):
    return config.set(
        {"distributed.comm.tls.ca-file": authority, "distributed.comm.tls.client.cert": certificate}
    )


@pytest.fixture
def start(tmp_path):
    """Starts a scheduler that has certificates, and gives them to the command too."""
    authority, certificate = certificates(tmp_path)
    with ExitStack() as resources, using(authority, certificate):
        yield partial(
            Dask, tmp_path, resources, security=["--tls-ca-file", authority, "--tls-cert", certificate]
        )


@pytest.fixture
def label(cli, indexed, tmp_path):
    data = cohort(tmp_path / "meds", 12).folder
    return partial(cli, "patients", "label", "guo_los", "--data", data, "-o", tmp_path / "labels.parquet")


def test_patient_work_goes_over_tls_to_a_scheduler_whose_certificate_is_trusted(
    start, indexed, tmp_path, monkeypatch
):
    own = start()
    own.add_worker()
    own.add_worker()
    dataset = cohort(tmp_path / "meds", 12)
    labels = patients.label("guo_los", dataset)
    model = patients.train("guo_los", dataset, labels, method="counts")
    with Cluster(own.address) as cluster, distributed.Client(own.address, set_as_default=False) as onlooker:
        onlooker.wait_for_workers(2)
        assert patients.label("guo_los", dataset.folder, cluster=cluster) == labels
        assert patients.predict(model, dataset, labels, cluster=cluster) == patients.predict(
            model, dataset, labels
        )
        assert [address[:6] for address in scheduler.links_of(onlooker)] == ["tls://"] * 3
        assert sum(onlooker.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 6

    monkeypatch.setattr(scheduler, "_CONNECT_SECONDS", 1)
    (tmp_path / "other").mkdir()
    with using(*certificates(tmp_path / "other")), pytest.raises(ServiceError, match="certificates"):
        patients.label("guo_los", dataset, cluster=Cluster(own.address))


def test_a_tls_scheduler_that_also_takes_plain_workers_is_refused(start, label, tmp_path, monkeypatch):
    for name, path in {
        "CA_FILE": "ca.pem",
        "SCHEDULER__CERT": "client.pem",
        "WORKER__CERT": "client.pem",
    }.items():
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{name}", str(tmp_path / path))
    # Given as options, the certificates would make Dask itself forbid plain connections.
    own = start(listening=["--protocol", "tls,tcp", "--port", "0,0"], security=())
    own.add_worker()
    refused = label("--cluster", own.address)
    assert (own.address[:6], refused.code) == ("tls://", PrivacyError.exit_code)
    assert "not sent unencrypted to tcp://" in refused.err


def test_a_plain_scheduler_gets_patient_work_only_once_it_is_approved(
    dask, label, workspace, tmp_path, monkeypatch
):
    approval = f'approved_endpoints = ["{dask.address}"]'
    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "connect", lambda *_: pytest.fail("It tried to connect."))
        for settings in ("", 'approved_endpoints = ["tcp://127.0.0.1:1"]'):
            workspace.settings_path.write_text(settings)
            refused = label("--cluster", dask.address)
            assert (refused.code, approval in refused.err) == (PrivacyError.exit_code, True)
    workspace.settings_path.write_text(approval)
    assert label("--cluster", dask.address).code == 0
    assert len(patients.read_labels(tmp_path / "labels.parquet", "guo_los")) == 12
