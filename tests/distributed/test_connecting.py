import gc
import socket

import dask
import pytest
from distributed import Client

import yanagi as yg
from yanagi.distributed import connecting
from yanagi.distributed.connecting import connected

TIMEOUT = "distributed.comm.timeouts.connect"


@pytest.fixture
def patient():
    """These tests begin from Dask's own timeout."""


@pytest.fixture
def port():
    """One of ours, on which nothing listens."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours


def address_of(port):
    return f"tcp://127.0.0.1:{port.getsockname()[1]}"


def refusal(given, settings):
    with dask.config.set(settings), pytest.raises(yg.YanagiError) as caught, connected(given):
        pass
    left_open = [found for found in gc.get_objects() if type(found) is Client and found.status == "connecting"]
    assert not left_open
    return str(caught.value)


def test_our_short_timeout_is_for_the_first_try_only(cluster, monkeypatch):
    monkeypatch.setattr(connecting, "_SECONDS_TO_CONNECT", 29)
    with connected(cluster.scheduler_address) as client:
        assert client.rpc.timeout == 30


@pytest.mark.parametrize(("setting", "seconds"), [("30s", 30), ("5 minutes", 300), (77, 77)])
def test_the_users_timeout_holds(cluster, monkeypatch, setting, seconds):
    monkeypatch.setattr(connecting, "_SECONDS_TO_CONNECT", 0)
    for given in cluster, cluster.scheduler_address:
        with dask.config.set({TIMEOUT: setting}), connected(given) as client:
            assert client.rpc.timeout == seconds


def test_an_address_where_nothing_listens_gets_our_short_timeout(port, table, monkeypatch):
    monkeypatch.setattr(connecting, "_SECONDS_TO_CONNECT", 0.05)
    with pytest.raises(yg.YanagiError, match=f"Cannot reach a Dask scheduler at '{address_of(port)}'") as caught:
        yg.cross_validate(yg.Ridge(formula="y ~ a"), table, client=address_of(port))
    assert "after 0.05 s" in str(caught.value.__cause__)


def test_a_port_that_never_answers_is_given_up(port):
    port.listen()
    assert "Check that it runs there" in refusal(address_of(port), {TIMEOUT: "0.1s"})


def test_settings_that_cannot_work_are_named(port, tmp_path):
    plain = address_of(port)
    secure = plain.replace("tcp", "tls")
    certificate = tmp_path / "cluster.pem"
    files = {f"distributed.comm.tls.{name}": str(certificate) for name in ("ca-file", "client.cert")}
    assert "TLS needs certificates" in refusal(secure, {})
    assert "certificate is missing" in refusal(secure, files)
    certificate.write_text("not a certificate")
    assert "was not accepted" in refusal(secure, files)
    assert "require-encryption" in refusal(plain, {"distributed.comm.require-encryption": True})
    assert "TLS needs certificates" in refusal("local", {"distributed.comm.require-encryption": True})
    assert "soon" in refusal(plain, {TIMEOUT: "soon"})
    assert "unknown address scheme" in refusal(plain.replace("tcp", "http"), {})
    assert "client must be a Dask Client" in refusal(4, {})
