"""A server on the official SDK, of whichever major version this interpreter has: sdk_server.py [PORT]"""

import os
import sys
from pathlib import Path
from typing import Annotated

import anyio
from pydantic import BaseModel, Field

try:
    from mcp.server.mcpserver import Context, Image, MCPServer

    server, http = MCPServer("sdk"), lambda port: server.run("streamable-http", port=port)
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP, Image

    server = FastMCP("sdk", port=int(sys.argv[1]) if sys.argv[1:] else 0)

    def http(_):
        server.run("streamable-http")


class Point(BaseModel):
    x: int
    y: int


@server.tool()
async def echo(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})], ctx: Context) -> str:
    """Say it back."""
    await ctx.report_progress(1, 2)
    return text


@server.tool(name="geometry.total")
def total(points: list[Point]) -> int:
    return sum(point.x + point.y for point in points)


@server.tool()
def picture():
    return Image(data=b"\x89PNG\r\n\x1a\n" + bytes(20), format="png")


@server.tool()
def fail() -> str:
    raise ValueError("on purpose")


@server.tool()
async def wait(folder: str) -> str:
    Path(folder, "started").touch()
    try:
        await anyio.sleep_forever()
    finally:
        Path(folder, "cancelled").touch()


@server.tool()
def crash() -> str:
    os._exit(3)


if __name__ == "__main__":
    http(int(sys.argv[1])) if sys.argv[1:] else server.run()
