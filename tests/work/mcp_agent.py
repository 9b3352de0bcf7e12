"""Proves `True` through the folder's `.mcp.json`. Like many hosts, it keeps its environment from the MCP server."""

import asyncio
import json
import sys
from pathlib import Path

import mcp


async def main(theorem):
    Path("Solution.lean").write_text(Path("Solution.lean").read_text().replace("sorry", "trivial"))
    setting = json.loads(Path(".mcp.json").read_text())["mcpServers"]["lemmata"]
    async with mcp.Client(mcp.StdioServerParameters(**setting, cwd="/")) as session:
        print(await session.call_tool("submit", {"theorem": theorem, "path": "Solution.lean"}))


asyncio.run(main(sys.argv[1]))
