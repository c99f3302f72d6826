"""What a request shows of the evidence: what would be lost, the target, and what would run."""

from yourcall.model.evidence import Excerpt, Files, Loss, Shown, Target
from yourcall.model.templates import escape_invisible
from yourcall.story.blocks import Block, Fact
from yourcall.story.catalogue import Words

_ONLY_COPIES = ("changed", "untracked", "ignored")
_MAX_NAMES = 12


def consequences(words: Words, shown: Shown | None) -> list[Block]:
    """What to know before reading the call itself."""
    if shown is None:
        return []
    blocks = [_losses(words, list(shown.losses.values()))] if shown.losses else []
    if shown.targets:
        is_production = any(target.is_production for target in shown.targets)
        title = words("evidence.production" if is_production else "evidence.target")
        listed = [_target(words, target) for target in shown.targets]
        blocks.append(Block(title, facts=listed, tone="warning" if is_production else "plain"))
    if shown.uncommitted.count:
        names = _names(words, [shown.uncommitted])
        blocks.append(Block(words("evidence.uncommitted"), items=names))
    blocks += _excerpts(words("evidence.message"), shown.messages)
    return blocks + _excerpts(words("evidence.diff"), shown.diffs)


def scripts(words: Words, shown: Shown | None) -> list[Block]:
    return _excerpts(words("evidence.scripts"), shown.scripts if shown else [])


def _excerpts(title: str, excerpts: list[Excerpt]) -> list[Block]:
    listed = [
        Fact(escape_invisible(each.path, lines=False), _text(each.text), is_code=True)
        for each in excerpts
    ]
    return [Block(title, facts=listed)] if listed else []


def _text(text: str) -> str:
    return escape_invisible(text.replace("\r\n", "\n").rstrip("\n"))


def _target(words: Words, target: Target) -> Fact:
    value = target.value
    if target.origin:
        value = words("evidence.from", value=value, origin=target.origin)
    return Fact(words(f"evidence.{target.kind}"), escape_invisible(value, lines=False))


def _losses(words: Words, losses: list[Loss]) -> Block:
    groups = {name: _sum([getattr(loss, name) for loss in losses]) for name in _ONLY_COPIES}
    count = sum(files.count for files in groups.values())
    unsaved = sum(files.unsaved for files in groups.values())
    holds_repository = any(loss.holds_repository for loss in losses)
    is_partial = any(loss.is_partial for loss in losses)
    sentences = [_amount(words, name, files) for name, files in groups.items() if files.count]
    for path in dict.fromkeys(loss.leads_to for loss in losses if loss.leads_to):
        sentences.append(words("evidence.leads_to", path=escape_invisible(path, lines=False)))
    if holds_repository:
        sentences.append(words("evidence.repository"))
    if count and unsaved:
        sentences.append(
            words("evidence.no_undo" if unsaved == count else "evidence.some_undo", count=unsaved)
        )
    elif count:
        sentences.append(words("evidence.undo", count=count))
    for name in ("committed", "output"):
        if others := sum(getattr(loss, name).count for loss in losses):
            sentences.append(words(f"evidence.{name}", count=others))
    if is_partial:
        sentences.append(words("evidence.partial"))
    if count or holds_repository or is_partial:
        names = _names(words, list(groups.values()))
        return Block(
            words("evidence.losses"), words.sentences(sentences), items=names, tone="warning"
        )
    return Block(words("evidence.no_losses"), words.sentences(sentences))


def _sum(parts: list[Files]) -> Files:
    return Files(
        sum(each.count for each in parts),
        sum(each.lines for each in parts),
        sum(each.size for each in parts),
        sum(each.unsaved for each in parts),
        [name for each in parts for name in each.names][:_MAX_NAMES],
    )


def _amount(words: Words, group: str, files: Files) -> str:
    amount = words("evidence.lines", count=files.lines) if files.lines else _size(files.size)
    return words(f"evidence.{group}", count=files.count, amount=amount)


def _names(words: Words, groups: list[Files]) -> list[str]:
    found = _sum(groups)
    names = [escape_invisible(name, lines=False) for name in found.names]
    more = found.count - len(names)
    return names + [words("evidence.more", count=more)] * bool(more)


def _size(size: int) -> str:
    for unit, least in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= least:
            return f"{size / least:.1f} {unit}"
    return f"{size} B"
