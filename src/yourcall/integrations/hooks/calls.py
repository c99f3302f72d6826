"""A host's tool call, as an action."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from yourcall.integrations.hooks.api import Json

    # By tool: what policy reads in its input, and what it does in English and in Chinese.
    Tools = dict[str, tuple[dict[str, str], tuple[str, str]]]

RUN = "Run {command}", "运行 {command}"
# The model words these anew each time, and they change nothing that a call does.
_INCIDENTAL = ("description", "instruction", "timeout", "timeout_ms", "wait_for_previous")
PRINTS_FROM = "prints_from"  # added to a search: the file of secrets that it would show
FOLDER = "folder"  # the argument that we add to those of a call that policy reads


class Call:
    """`judged_by` says what policy reads in `given`. Without it, the call is judged by its name."""

    def __init__(
        self,
        name: str,
        given: "Json",
        *,
        judged_by: dict[str, str] | None = None,
        intent: tuple[str, str] | None = None,
        rationale: str | None = None,
        irreversible: bool = False,
        may_write: bool = False,
        is_editable: bool = True,
        is_routine: bool = True,
        is_question: bool = False,
        needs_approval: bool = False,
    ) -> None:
        self.name = name
        self.given = given
        self.judged_by = judged_by
        self.intent = intent  # in English and in Chinese
        self.rationale = rationale
        self.irreversible = irreversible
        self.may_write = may_write  # although policy cannot read it
        self.is_editable = is_editable
        self.is_routine = is_routine  # if unattended, policy answers the host's prompt about it
        self.is_question = is_question
        self.needs_approval = needs_approval
        self.folder: str | None = None  # if it is not the event's

    def arguments(self, folder: str) -> "Json":
        return (
            self.given if self.judged_by is None else self.given | {FOLDER: self.folder or folder}
        )

    @property
    def definition(self) -> "Json":
        """What policy goes by."""
        if self.judged_by:
            return {"judged_by": self.judged_by | {FOLDER: "directory"}}
        return {"irreversible": self.irreversible, "approval": self.needs_approval or None}

    def proposal(self, folder: str, source: str) -> "Json":
        arguments = self.arguments(folder)
        fields = self.definition | {"name": self.name, "arguments": arguments, "source": source}
        fields["rationale"] = self.rationale
        if self.intent:
            fields["intent"] = {"en": self.intent[0], "zh": self.intent[1]}
        if self.judged_by is not None or not self.is_editable:
            properties = {name: self._schema_of(name, it) for name, it in arguments.items()}
            fields["arguments_schema"] = {"properties": properties, "additionalProperties": False}
        return fields

    def _schema_of(self, name: str, value: object) -> "Json":
        if name == FOLDER or not self.is_editable:
            return {"const": value}
        return {"type": "string"} if isinstance(value, str) else {}

    def edited(self, approved: "Json") -> "Json":
        ours = () if self.judged_by is None else (FOLDER, PRINTS_FROM)
        return {name: value for name, value in approved.items() if name not in ours}


def from_table(tools: "Tools", name: str, given: "Json") -> Call:
    """One that policy cannot read always asks."""
    judged_by, intent = tools[name]
    return Call(
        name,
        {key: value for key, value in given.items() if key not in _INCIDENTAL},
        judged_by=judged_by,
        intent=intent,
        rationale=given.get("description") or given.get("instruction"),
        irreversible=not judged_by,
        may_write=True,
    )


class Verdict:
    """With neither `allow` nor `deny`, the host goes on as it would without the hook."""

    def __init__(
        self,
        *,
        allow: bool = False,
        deny: str | None = None,
        edit: "Json | None" = None,
        note: str = "",
        may_write: bool = True,
    ) -> None:
        self.allow = allow
        self.deny = deny
        self.edit = edit  # the arguments as a person changed them
        self.note = note  # for the model
        self.may_write = may_write
