"""A small MCP server over HTTP, built on the official SDK. Prints its URL first."""

import socket

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("desk")


@server.tool()
def whoami(context: Context) -> str:
    """Say who is asking."""
    return context.request_context.request.headers["x-client"]


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
    uvicorn.Server(config).run([listener])
