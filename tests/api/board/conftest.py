import pytest

from tests.support.board import Repository
from tests.support.server import unique


@pytest.fixture
def a(make_profile):
    return make_profile(unique("a"))


@pytest.fixture
def b(make_profile):
    return make_profile(unique("b"))


@pytest.fixture
def c(make_profile):
    return make_profile(unique("c"))


@pytest.fixture
def x(make_profile):
    """A profile whose key is missing."""
    return make_profile(unique("x"), env={"MODEL_API_KEY": None})


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "project")
