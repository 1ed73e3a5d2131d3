import pytest

from tests.remote.network import Network, sshd


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def network(server, tmp_path):
    network = Network(server, tmp_path)
    yield network
    network.close()
