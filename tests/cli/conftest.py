import pytest


@pytest.fixture
def database_url():
    """The command line is a door, to which the database makes no difference."""
