"""Drives a copy of fixtures/two-functions to the end over MCP. `.ci/mcp` runs it."""

import asyncio
import os
import re
import subprocess
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

# By function, what is sent at each attempt.
CASES = {
    "sample::double": ["assert_eq!(double(3), 6);"],
    "sample::sign": ['assert_eq!(sign(Door::Open), "welcome");', "assert_eq!(sign(Door::Shut), _);"],
}


async def drive(session):
    async def call(tool, fails=False, **arguments):
        result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
        assert bool(result["isError"]) == fails, result
        return result["content"][0]["text"]

    await session.initialize()
    tools = {tool.name for tool in (await session.list_tools()).tools}
    assert tools == {"guide", "next", "submit", "lookup", "status"}, tools
    assert "The loop is over" in await call("guide")
    assert "enum Door" in await call("lookup", names=["Door"])
    assert "no function is named" in await call("submit", fails=True, tests=[{"id": "x", "test": "x"}])

    while ids := re.findall(r"^Function: (.+)$", await call("next", count=5), re.MULTILINE):
        tests = [{"id": id, "test": "#[test] fn t() { %s }" % CASES[id].pop(0)} for id in ids]
        print(await call("submit", tests=tests))
    assert not any(CASES.values()), CASES
    assert await call("status") == "The loop is over: 2 of 2 functions pass.\n"


async def main(binary, crate):
    server = StdioServerParameters(command=binary, args=["mcp"], cwd=crate, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await drive(session)
    subprocess.run([binary, "check"], cwd=crate, check=True)


asyncio.run(main(*sys.argv[1:]))
