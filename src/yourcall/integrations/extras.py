"""Names the extra that a missing framework comes with."""

from collections.abc import Iterator
from contextlib import contextmanager

from yourcall.model.errors import Invalid


class MissingExtra(Invalid, ImportError):
    """An `ImportError` to programs, and one plain line on the command line."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        install = f'pip install "yourcall[{extra}]"'
        raise MissingExtra(f"This needs an extra, for {error.name}: {install}") from None
