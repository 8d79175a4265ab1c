import uuid

import pytest
from support import serving

import detent


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("node")) as address:
        yield address


@pytest.fixture
def client(address):
    """A client of a namespace that no other test uses."""
    with detent.Client(address, namespace=uuid.uuid4().hex) as client:
        yield client


@pytest.fixture
def async_client(address, client):
    """The same namespace. Use it in `async with`."""
    return detent.AsyncClient(address, namespace=client.namespace)
