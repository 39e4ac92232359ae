"""Offers tools to external agents, as an MCP server on a loopback port.

It stands apart from the API, so a credential for it opens nothing but one session's tools.
"""

import base64
import hashlib
import json
import secrets
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version
from socketserver import ThreadingTCPServer

from hatstand.loose_json import Json, mapping
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.tools.tool import File, Result, Tool
from hatstand.runtimes.tools.toolbox import Toolbox

SERVER_NAME = "hatstand"
MAX_BODY_BYTES = 16 * 2**20
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

Call = Callable[[str, Json], Awaitable[Result]]


@dataclass(frozen=True)
class _Offer:
    tools: Mapping[str, Tool]
    call: Call
    instructions: str

    async def answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                agreed = asked if asked in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[0]
                server = {"name": SERVER_NAME, "version": version("hatstand")}
                hello: Json = {"capabilities": {"tools": {}}, "serverInfo": server}
                hello |= {"instructions": self.instructions} if self.instructions else {}
                return {"result": {"protocolVersion": agreed, **hello}}
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": [_listing(*each) for each in self.tools.items()]}}
            case "tools/call":
                name = str(params.get("name"))
                name = self.tools[name].name if name in self.tools else name
                result = await self.call(name, mapping(params, "arguments"))
                content = [{"type": "text", "text": result.text}, *map(_image, result.files)]
                return {"result": {"content": content, "isError": result.failed}}
        return {"error": {"code": -32601, "message": "Method not found"}}


def _listing(name: str, tool: Tool) -> Json:
    also = f" Also known as {', '.join(tool.aliases)}." if tool.aliases else ""
    return {
        "name": name,
        "description": tool.description + also,
        "inputSchema": dict(tool.parameters),
        "annotations": {"readOnlyHint": not tool.writes, "openWorldHint": tool.network},
    }


def _image(file: File) -> Json:
    data = base64.b64encode(file.content).decode()
    return {"type": "image", "mimeType": file.media_type, "data": data}


def _hashed(credential: str) -> bytes:
    """Looked up by hash, so that the time a look-up takes says nothing of a credential."""
    return hashlib.sha256(credential.encode()).digest()


def served_tools(toolbox: Toolbox) -> dict[str, Mapping[str, Tool]]:
    """By the name of the MCP server that the agent sees, and then by the tool's."""
    servers = {name: tools for name, tools in toolbox.mcp.by_server().items() if tools}
    if SERVER_NAME in servers:
        servers[f"{SERVER_NAME}-profile"] = servers.pop(SERVER_NAME)
    own = {tool.name: tool for tool in toolbox.own}
    return {SERVER_NAME: own, **servers} if own else servers


class ToolServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, loop: AgentLoop) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        self.loop = loop
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.offers: dict[bytes, _Offer] = {}
        threading.Thread(target=self.serve_forever, name="agent-tools", daemon=True).start()

    def admit(self, tools: Mapping[str, Tool], call: Call, instructions: str) -> str:
        """A new `Authorization` value, good for these tools until it is revoked."""
        credential = f"Bearer {secrets.token_urlsafe(32)}"
        self.offers[_hashed(credential)] = _Offer(tools, call, instructions)
        return credential

    def revoke(self, credential: str) -> None:
        self.offers.pop(_hashed(credential), None)


class _Request(BaseHTTPRequestHandler):
    server: ToolServer
    timeout = 30

    def do_POST(self) -> None:
        offer = self.server.offers.get(_hashed(self.headers.get("Authorization", "")))
        length = self.headers.get("Content-Length", "")
        if offer is None:
            return self._reply(HTTPStatus.UNAUTHORIZED)
        if not length.isdecimal():
            return self._reply(HTTPStatus.LENGTH_REQUIRED)
        if int(length) > MAX_BODY_BYTES:
            return self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        try:
            message = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"id": request_id, "method": str(method)}:
                answer = self.server.loop.call(offer.answer(method, mapping(message, "params")))
                return self._reply(HTTPStatus.OK, {"jsonrpc": "2.0", "id": request_id, **answer})
        is_message = isinstance(message, dict)
        return self._reply(HTTPStatus.ACCEPTED if is_message else HTTPStatus.BAD_REQUEST)

    def do_GET(self) -> None:
        """How a server says that it has no stream of its own, and no session to end."""
        self._reply(HTTPStatus.METHOD_NOT_ALLOWED)

    do_DELETE = do_GET

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def _reply(self, status: HTTPStatus, body: Json | None = None) -> None:
        data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
