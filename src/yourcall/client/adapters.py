"""The SDK as adapters may use it: integrations, the browser, the built-in agent and model calls.

They import nothing else from `yourcall.client`, and an import contract holds them to that. So the
rest of the client can change without them. Most adapters need only `integrations/gating.py`.
"""

from yourcall.client.actions import action, names
from yourcall.client.claims import take_functions
from yourcall.client.client import AsyncClient, Client
from yourcall.client.codec import Changed, Codec
from yourcall.client.credentials import Credentials
from yourcall.client.entry import SCOPE, Entry, Ordinals, Scope, Wait, current_scope, parsed
from yourcall.client.escalations import resolution_of
from yourcall.client.execution import ActionCall, describe
from yourcall.client.for_models import masked_error, masked_result, plain
from yourcall.client.goals import AsyncGoal, Goal
from yourcall.client.messages import Message, heard_by_model
from yourcall.client.questions import ask_question, file_and_wait
from yourcall.client.signature import Proposed, Signature
from yourcall.client.transport import BRIEFLY, FOREVER, Link, Wire, run_blocking
from yourcall.client.undo_points import Look, UndoPoint
from yourcall.client.work import attach

__all__ = [
    "BRIEFLY",
    "FOREVER",
    "SCOPE",
    "ActionCall",
    "AsyncClient",
    "AsyncGoal",
    "Changed",
    "Client",
    "Codec",
    "Credentials",
    "Entry",
    "Goal",
    "Link",
    "Look",
    "Message",
    "Ordinals",
    "Proposed",
    "Scope",
    "Signature",
    "UndoPoint",
    "Wait",
    "Wire",
    "action",
    "ask_question",
    "attach",
    "current_scope",
    "describe",
    "file_and_wait",
    "heard_by_model",
    "masked_error",
    "masked_result",
    "names",
    "parsed",
    "plain",
    "resolution_of",
    "run_blocking",
    "take_functions",
]
