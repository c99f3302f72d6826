"""What every stored record has in common."""

from typing import Annotated, ClassVar

import msgspec


class Row(msgspec.Struct, frozen=True, gc=False):
    """One row of `table`, with a field for each column and a unique `id`.

    Frozen, so that `Transaction.update` is the only way to change it. A field that is not a
    plain string, number or boolean is stored as JSON text.
    """

    table: ClassVar[str]
    depth: ClassVar[int] = 1  # greater than that of any table it refers to
    id: str


# Marks text that is stored as JSON, because it may hold NUL, which PostgreSQL's text refuses.
AS_JSON = "as JSON"
AnyText = Annotated[str | None, AS_JSON]
