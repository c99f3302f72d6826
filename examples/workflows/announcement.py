"""The actions of announcement.yaml."""

from pathlib import Path

from yourcall import action


@action(intent="Draft the announcement of {version}")
def draft_announcement(version: str) -> str:
    return f"# Version {version} is out\n\n- Starts **twice as fast**\n- Speaks Chinese"


@action(intent="Check the length")
def check_length(text: str, most: int) -> dict[str, str]:
    vote = "yes" if len(text) <= most else "no"
    return {"vote": vote, "reason": f"{len(text)} of at most {most} characters."}


@action(intent="Look for placeholders")
def check_placeholders(text: str) -> bool:
    return "XXX" not in text


@action(intent="Publish the announcement", irreversible=True)
def publish(text: str) -> str:
    Path("announcement.md").write_text(text, "utf-8")
    return "Published to announcement.md"
