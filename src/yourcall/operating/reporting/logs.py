"""The server's log, as text or as one JSON object a line. No token or password gets into it."""

import json
import logging
import re
from datetime import UTC, datetime

from yourcall.model.templates import escape_invisible
from yourcall.settings.server import Settings

# Every token and one-time link that the server makes, and the password in a URL.
_SECRET = r"yc_[\w-]{20,}|(?<=://)[^/\s:@]*:[^/\s]*(?=@)"


class Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        given = filter(None, [settings.admin_token, settings.metrics_token, settings.vault_key])
        self._secret = re.compile("|".join([*map(re.escape, given), _SECRET]))

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        time = moment.replace("+00:00", "Z")
        message = self._hidden(record.getMessage())
        fields = getattr(record, "fields", {})
        trace = self._hidden(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            exception = {"exception": trace} if trace else {}
            return json.dumps(line | {"message": message} | fields | exception)
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        text = escape_invisible(
            f"{time} {record.levelname} {record.name}: {message}{pairs}", lines=False
        )
        return "\n  ".join([text, *escape_invisible(trace).splitlines()])

    def _hidden(self, text: str) -> str:
        return self._secret.sub("[hidden]", text)


def configure(settings: Settings) -> None:
    """Libraries stay at warnings, since below that they log paths, headers and messages."""
    handler = logging.StreamHandler()
    level = getattr(logging, settings.log_level.upper())
    handler.setFormatter(Formatter(settings))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("yourcall").setLevel(level)
    logging.captureWarnings(True)
