"""A page as text for a model, with a reference for each element that it can act on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Page

from yourcall.browser.redaction import Secrets
from yourcall.model.templates import shorten

PART_LENGTH = 16_000
_MAX_ADDRESS_LENGTH = 300
_STATES = ("checked", "selected", "disabled", "expanded", "pressed")
_FIELDS = ("textbox", "searchbox", "spinbutton")
_DEEPEST_INDENT = 8


@dataclass
class Outline:
    parts: list[str]
    names: dict[str, str]  # by reference: how a person would call the element


async def outline(page: Page, secrets: Secrets, typed: set[str]) -> Outline:
    """Once the page has been given a secret, a field shows only what the model itself `typed`:
    a code spread over several boxes would match no search."""
    await secrets.learn_from(page)
    tree = await page.aria_snapshot_json(mode="ai")
    title = await page.title()
    names: dict[str, str] = {}

    def clean(text: object) -> str:
        return " ".join(secrets.hide(str(text)).split())

    def line_of(node: dict[str, Any]) -> str:
        role = node["role"]
        name = clean(node.get("name", ""))
        text = node.get("text", "")
        if role in _FIELDS and text and secrets and text not in typed:
            text = "(filled)"
        words = [role if role != "generic" or "cursor" in node else "", f'"{name}"' * bool(name)]
        words += [state for state in _STATES if node.get(state)]
        if "ref" in node and (words[0] or text):
            names[node["ref"]] = shorten(name or clean(text) or role, 80)
            words.append(f"[{node['ref']}]")
        if url := node.get("url"):
            words.append(f"-> {clean(url)[:_MAX_ADDRESS_LENGTH]}")
        return " ".join(filter(None, [*words, clean(text)]))

    def lines() -> Iterator[str]:
        ahead = [(node, 0) for node in reversed(tree)]
        while ahead:
            node, depth = ahead.pop()
            if isinstance(node, str):
                line = clean(node)
            elif secrets and _spells_secret(node, secrets):
                line = clean(_text_of(node))
            else:
                line = line_of(node)
                ahead += [(each, depth + bool(line)) for each in reversed(node.get("children", ()))]
            if line:
                yield " " * min(depth, _DEEPEST_INDENT) + line

    text = "\n".join([f"Address: {clean(page.url)[:2000]}", f"Title: {clean(title)}", *lines()])
    parts = re.findall(rf"(?s).{{1,{PART_LENGTH}}}(?:\n|\Z)|.{{{PART_LENGTH}}}", text)
    return Outline(parts, names)


def _text_of(node: Any) -> str:
    return (
        node
        if isinstance(node, str)
        else node.get("text")
        or "".join(
            each if isinstance(each, str) else each.get("text") or each.get("name", "")
            for each in node.get("children", ())
        )
    )


def _spells_secret(node: dict[str, Any], secrets: Secrets) -> bool:
    """Whether its children make up a secret that none of them holds, as a card's four groups do."""
    children = node.get("children", ())
    if len(children) < 2 or any(isinstance(it, dict) and it["role"] in _FIELDS for it in children):
        return False
    apart = "".join(secrets.hide(_text_of({"children": [each]})) for each in children)
    return bool(secrets.hide(apart) != apart)
