import pytest
from click.testing import CliRunner

from tests.support import shop
from yourcall.cli import main


@pytest.fixture(autouse=True)
def paid():
    shop.paid.clear()
    return shop.paid


@pytest.fixture
def at_home(tmp_path):
    """Runs a command with no token, as whoever owns a home folder, and returns what it printed."""

    def run(*arguments, database=None, home="home", status=0, **env):
        env |= {"YOURCALL_HOME": str(tmp_path / home), "YOURCALL_DATABASE_URL": database or ""}
        result = CliRunner().invoke(main, [*map(str, arguments)], env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
