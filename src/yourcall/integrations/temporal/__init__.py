"""Temporal: activities that are `@action`s, in a workflow that waits for people by signal."""

from yourcall.integrations.extras import needs_extra

with needs_extra("temporal"):
    from yourcall.integrations.temporal.plugin import YourCall
    from yourcall.integrations.temporal.workflows import goal

__all__ = ["YourCall", "goal"]
