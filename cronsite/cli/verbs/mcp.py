from cronsite.cli.command import verb


@verb(examples="CRONSITE_TOKEN=AGENT_TOKEN cronsite mcp")
def command() -> None:
    """Serve the job tools to an MCP host, over stdio.

    Give the host the command `cronsite` with the argument `mcp`. The tools have the rights of the token
    that the CLI uses, so set CRONSITE_TOKEN to an agent's token to narrow them.
    """
    from cronsite.mcp import serve_stdio

    serve_stdio()
