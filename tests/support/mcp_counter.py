"""An MCP server over stdio, run as a script."""

import os

from mcp.server import MCPServer

server = MCPServer("counter")


@server.tool()
def add(a: int, b: int) -> str:
    return f"{a + b} {os.environ['UNIT']} {os.getpid()}"


if __name__ == "__main__":
    server.run()
