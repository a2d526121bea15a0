"""`mcp_agent.py APP`: an agent on the official MCP client. It works in the probe, and fails on what is wrong."""

import asyncio
import base64
import json
import os
import struct
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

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


async def read_note(agent, name):
    """The human leaves one in the viewer, and it stays until the agent acknowledges it."""
    with subprocess.Popen(["agentcomp", "serve", "--json", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"].removesuffix("v1") + f"human/sessions/{name}"
            token = Path("~/.local/state/agentcomp/serve/human").expanduser().read_text()

            def post(path, body):
                request = Request(f"{url}/{path}", json.dumps(body).encode(), {"Authorization": f"Bearer {token}"})
                return json.load(urlopen(request))

            note = post("notes", post("glimpse", {"region": [0, 0, 400, 80]}) | {"text": "Too small"})["id"]
        finally:
            server.terminate()
    assert "notes" in await call(agent, "more", action="windows")
    for _ in range(2):
        parts = (await agent.call_tool("feedback", {})).content
        assert "Too small" in parts[1].text and "Press" in parts[1].text and parts[2].type == "image", parts[:2]
    assert await call(agent, "feedback", acknowledge=[note]) == "notes waiting: 0"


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
        await read_note(agent, name)
        await call(agent, "click", target="Report")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
