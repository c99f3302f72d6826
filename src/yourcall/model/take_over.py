"""What passes between a person and an agent's page. None of it is ever stored or logged.

Pictures are JPEG, in binary frames. Everything else is one of these, as JSON in a text frame.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Fraction = Annotated[float, Meta(ge=0, le=1)]  # of the picture's width or height
Distance = Annotated[float, Meta(ge=-10_000, le=10_000)]
Length = Annotated[int, Meta(ge=280, le=2000)]
# No copy or paste: a browser's clipboard is shared by all of its pages.
_KEY = (
    r"\A((Shift\+)?(Enter|Tab|Backspace|Delete|Escape|Home|End|Page(Up|Down)"
    r"|Arrow(Left|Right|Up|Down))|ControlOrMeta\+[az])\Z"
)


class Message(msgspec.Struct, frozen=True, tag=str.lower):
    pass


class Start(Message, frozen=True):
    """The person takes over. A small screen gives its size, which the page then takes."""

    size: tuple[Length, Length] | None = None


class Stop(Message, frozen=True):
    """Nobody is looking any more."""


class Seen(Message, frozen=True):
    """The person's browser has a picture, and may be sent another."""


class Pointer(Message, frozen=True):
    does: Literal["move", "down", "up"]
    x: Fraction
    y: Fraction
    clicks: Annotated[int, Meta(ge=1, le=3)] = 1


class Wheel(Message, frozen=True):
    x: Fraction
    y: Fraction
    dx: Distance
    dy: Distance


class Press(Message, frozen=True):
    key: Annotated[str, Meta(pattern=_KEY)]


class Write(Message, frozen=True):
    text: Annotated[str, Meta(max_length=10_000)]


class Go(Message, frozen=True):
    to: Literal["back", "reload"]


class Showing(Message, frozen=True):
    """From the agent: where its page is, and whether that had to be opened anew."""

    address: Annotated[str, Meta(max_length=2000)]
    reopened: bool = False


Input = Pointer | Wheel | Press | Write | Go
FromPerson = Start | Seen | Input
ToAgent = Start | Stop | Input
