"""Writes a note in this folder through the reference filesystem server, behind the gate.

It needs `npm install -g @modelcontextprotocol/server-filesystem`.
"""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

PROXY = StdioServerParameters(
    command=sys.executable,
    args=["-m", "yourcall", "mcp", "proxy", "--", "mcp-server-filesystem", "."],
    env=dict(os.environ),
)


async def main() -> None:
    note = {"path": str(Path("note.txt").resolve())}
    async with Client(PROXY) as client:
        while True:
            result = await client.call_tool("write_file", note | {"content": "Refunded 40.0"})
            if "still pending" not in result.content[0].text:
                break
        if not result.is_error:
            result = await client.call_tool("read_text_file", note)  # read-only, so it passes
    print(result.content[0].text)


asyncio.run(main())
