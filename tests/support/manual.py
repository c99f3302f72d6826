"""The code in the README and the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language="python"):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
