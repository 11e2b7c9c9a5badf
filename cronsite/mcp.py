"""An MCP server over stdio. The tools are the Cronsite server's own; this passes them on."""

import asyncio
import json
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from cronsite.client import ApiError, Client, segment
from cronsite.home import read_private, write_private

_LAST_TOOLS = "mcp-tools.json"
_INSTRUCTIONS = (
    "Cronsite runs reminders, AI-agent prompts and commands on a schedule. After a change, tell the user "
    "the next_runs and results_go_to that the tool returned. delete_job, run_job and clear_messages only "
    "return a plan until they are called with execute: true; get the user's agreement first."
)


def serve_stdio() -> None:
    asyncio.run(_serve())


async def _serve() -> None:
    server: Server[Any] = Server(
        "cronsite",
        version=version("cronsite"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=tool["name"],
            description=tool["description"],
            input_schema=tool["input_schema"],
            annotations=types.ToolAnnotations(
                read_only_hint=tool["effect"] == "read", destructive_hint=tool["effect"] == "destructive"
            ),
        )
        for tool in await asyncio.to_thread(_definitions)
    ]
    return types.ListToolsResult(tools=tools)


def _definitions() -> list[dict[str, Any]]:
    """A host asks once, perhaps before Cronsite has started. It then gets the tools that were last seen."""
    try:
        tools = Client().request("GET", "tools")["tools"]
    except ApiError as error:
        with suppress(OSError, ValueError):
            return json.loads(read_private(_LAST_TOOLS) or "")
        raise MCPError(types.INTERNAL_ERROR, error.message) from None
    with suppress(OSError):
        write_private(_LAST_TOOLS, json.dumps(tools))
    return tools


async def _call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    result, failed = await asyncio.to_thread(_call, params.name, params.arguments or {})
    text = types.TextContent(text=json.dumps(result, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=result, is_error=failed)


def _call(name: str, arguments: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    try:
        # A new client each time finds a server that has since started, moved or changed its token.
        return Client().request("POST", f"tools/{segment(name)}/call", arguments)["result"], False
    except ApiError as error:
        extra = {key: value for key, value in error.body.items() if key not in ("detail", "message")}
        return {"error": error.message, "code": error.code, **extra}, True
