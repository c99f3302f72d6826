"""The few reads that are gated: of yourcall's home folder, and of secrets."""

import os

from yourcall.integrations import model_messages
from yourcall.integrations.hooks.calls import PRINTS_FROM, Call, Verdict
from yourcall.settings import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from yourcall.integrations.hooks.api import Json


def refusal(folder: str, named: str | None, searched: str | None = None) -> Verdict | None:
    """`searched` is the glob of the files whose text is searched below the path, if any are."""
    path = os.path.realpath(os.path.join(folder, os.path.expanduser(named or ".")))
    path, own = os.path.join(path, ""), os.path.join(os.path.realpath(home.home_folder()), "")
    if path.startswith(own) or (searched and own.startswith(path) and _is_wide(searched)):
        why = "Agents may not read or search yourcall's folder."
        return Verdict(deny=model_messages.trouble("forbidden", why))
    return None


def _is_wide(glob: str) -> bool:
    from fnmatch import fnmatchcase

    is_complex = "{" in glob or glob.startswith("!")
    return is_complex or any(fnmatchcase(n, glob.rpartition("/")[2]) for n in home.PRIVATE_FILES)


def of_search(name: str, given: "Json", search: "Json", folder: str) -> Call | None:
    """A `Search` that would print a secret is judged as a read of its file."""
    from yourcall.evidence.places import Places
    from yourcall.evidence.searches import first_printed

    if not (file := first_printed(Places(folder), search)):
        return None
    intent = "Search {prints_from}", "搜索 {prints_from}"
    arguments = given | {PRINTS_FROM: file}
    return Call(name, arguments, judged_by={PRINTS_FROM: "reads"}, intent=intent, is_editable=False)


def of_secrets(name: str, given: "Json", argument: str, folder: str) -> Call | None:
    from yourcall.evidence import reads_secret

    if given.get(argument) and reads_secret(given[argument], folder):
        intent = f"Read {{{argument}}}", f"读取 {{{argument}}}"
        return Call(name, given, judged_by={argument: "reads"}, intent=intent)
    return None
