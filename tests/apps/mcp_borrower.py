"""An agent on the official MCP client, which borrows the desktop and never gives it back."""

import asyncio

from mcp_agent import call, connect


async def main():
    async with connect("-s", "desktop") as agent:
        assert "drive" in await call(agent, "type", fails=True, text="early")
        await call(agent, "more", action="drive_begin", line="By MCP")
        looks = await asyncio.gather(*(call(agent, "more", action="windows") for _ in range(3)))
        assert all("Marks" in look for look in looks)
        await call(agent, "type", text="mcp\n")


asyncio.run(main())
