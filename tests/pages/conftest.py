import pytest


@pytest.fixture
def database_url():
    """The pages are a door, to which the database makes no difference."""
