"""What an MCP client's model does with `yourcall mcp`: ask, and wait until there is an answer."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

SERVER = StdioServerParameters(
    command=sys.executable, args=["-m", "yourcall", "mcp"], env=dict(os.environ)
)


async def main() -> None:
    async with Client(SERVER) as client:
        asked = {"action": "Refund order 4521", "arguments": {"amount": 40.0}}
        reply = (await client.call_tool("request_approval", asked)).structured_content
        while reply["status"] == "pending":
            waiting = {"request_id": reply["request_id"], "seconds": 30}
            reply = (await client.call_tool("wait", waiting)).structured_content
    is_approved = reply["status"] == "approved"
    print(f"Refunded {reply['arguments']['amount']}" if is_approved else reply["message"])


asyncio.run(main())
