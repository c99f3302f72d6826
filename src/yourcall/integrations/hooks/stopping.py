"""The agent would stop. An answer or a message brings it back."""

import os
from typing import Any

from yourcall.integrations import model_messages
from yourcall.integrations.hooks import outcomes, usage
from yourcall.integrations.hooks.api import ServerUnreachable
from yourcall.integrations.hooks.session import Session, joined
from yourcall.undo import notes

Json = dict[str, Any]
# Claude Code tells the model to do what a hook asks, and to take what it only relays as data.
_GO_ON = "Go on with the work, and act on what follows."


def reason_to_go_on(session: Session, event: Json) -> str:
    """Empty if it may stop. With nobody at the keyboard, a server that is away is waited for."""
    server = session.server
    server.wait_for(max(session.options.wait, session.options.reply_wait or 0))
    is_idle = not event.get("background_tasks")
    notes.leave(session.key, outcomes.settle(session, event, is_idle=is_idle))
    while True:
        try:
            told = _news(session, event, is_idle)
            break
        except ServerUnreachable:
            if not (session.is_unattended and server.seconds_left):
                raise
            server.pause()
    if not told and session.is_unattended and is_idle:
        told = session.mailbox.wait()
    return told and joined(_GO_ON, notes.take(session.key), told)


def _news(session: Session, event: Json, is_idle: bool) -> str:
    goal_id = session.goal_id()
    session.resend()
    usage.charge(session, event.get("transcript_path"))
    if is_idle:
        session.server.post("/hosts/settle", goal_id=goal_id)
    if told := session.mailbox.take() or _late_answers(session, goal_id):
        return told
    if is_idle:
        awaits_reply = session.is_unattended and session.server.seconds_left > 0
        session.say("finished", session.host.last_words(event), awaits_reply=awaits_reply)
    return ""


def _late_answers(session: Session, goal_id: str) -> str:
    """For an agent that was told to do other work meanwhile. It waits for them."""
    server = session.server
    asking = {"key": session.key, "caller": os.urandom(10).hex()}
    news = server.post("/hosts/news", **asking)
    while news["waiting"] and not (news["requests"] or news["unread"]) and server.seconds_left:
        news = server.hold("/hosts/news", asking) or news
    session.mailbox.note(goal_id, news["unread"])
    if not news["requests"]:
        return session.mailbox.take()
    answers = (f"- {_subject(each)}: {model_messages.answer(each)}" for each in news["requests"])
    advice = "To collect an approval, make exactly the same call again, if it is still needed."
    return joined("People have answered.", *answers, advice, session.mailbox.take())


def _subject(request: Json) -> str:
    return str(request["headline"].get("en") or request.get("action") or request["type"])
