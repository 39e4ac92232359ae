"""HTTP clients for providers and MCP servers."""

import functools
import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx2

from hatstand.profiles.providers import LOOPBACK

CONNECT_SECONDS = 15


@functools.cache
def _verifying_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    """Verifies TLS and follows no redirect. Only remote hosts go through the server's proxy."""
    return httpx2.AsyncClient(
        verify=_verifying_context(),
        follow_redirects=False,
        trust_env=urlsplit(url).hostname not in LOOPBACK,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        **options,
    )
