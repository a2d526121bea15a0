"""`mcp_agent.py APP`: an agent on the official MCP client. It works in the probe, and fails on what is wrong."""

import asyncio
import base64
import json
import os
import struct
import subprocess
import sys

from mcp import Client, StdioServerParameters


def connect(*flags):
    return Client(
        StdioServerParameters(command="agentcomp", args=["mcp", *flags], env=dict(os.environ), cwd=os.getcwd())
    )


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert bool(result.is_error) == fails, (tool, arguments, result.content[0])
    return "\n".join(part.text for part in result.content if part.type == "text")


def command(*words):
    return subprocess.run(["agentcomp", "--json", *words], capture_output=True, text=True).stdout


async def main(app, *flags):
    async with connect("--size", "2560x1600", *flags) as agent:
        tools = [tool.model_dump(exclude_none=True, by_alias=True) for tool in (await agent.list_tools()).tools]
        size = len(json.dumps(tools, separators=(",", ":")))
        assert len(tools) <= 16 and size < 12_000, size
        started = await call(agent, "spawn", app=app)
        name = started.split()[1]
        await call(agent, "wait", target="Press")
        await call(agent, "ui")
        assert "Ada" in await call(agent, "fill", target="Name", text="Ada")
        await call(agent, "select", target="Colour", option="Blue")
        assert "did you mean" in await call(agent, "click", fails=True, target="Pres")
        await call(agent, "spawn", fails=True, app="sh", no_sandbox=True)
        await call(agent, "spawn", fails=True, app=os.path.abspath("host-program"))

        # The picture is scaled, and its points are mapped back.
        picture = (await agent.call_tool("computer", {"action": "screenshot"})).content[-1]
        width, height = struct.unpack(">II", base64.b64decode(picture.data)[16:24])
        assert width * height <= 1_150_000 < (width + 4) * (height + 4), (width, height)
        node = json.loads(command("-s", name, "ui", "--within", "Press"))["windows"][0]
        x, y = (round((node["box"][n] + node["box"][n + 2] / 2) * width / 2560) for n in range(2))
        await call(agent, "computer", action="left_click", coordinate=[x, y])
        await call(agent, "computer", type="click", button="left", x=x, y=y)
        await call(agent, "click", target=f"{x},{y}")

        # A call that is cancelled gives the seat up.
        waiting = asyncio.create_task(call(agent, "computer", action="hold_key", text="shift", duration=500))
        await call(agent, "more", action="windows")
        waiting.cancel()
        await call(agent, "click", target="Agree", timeout=20)

        async with connect("--linger", "1") as other:
            assert "start one with `spawn`" in await call(other, "ui", fails=True)
            await call(other, "session", fails=True, action="resume", name=name)
            second = (await call(other, "spawn", terminal="sh")).split()[1]
            assert "echo" in await call(other, "type", text="echo $((6 * 7))\n")
            await call(other, "wait", text="42")
        assert second != name
    while second in command("list"):
        await asyncio.sleep(0.2)
    assert "abandoned for 1 s" in command("audit")
    async with connect(*flags) as agent:
        assert "Ada" in await call(agent, "ui")
        await call(agent, "click", target="Report")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
