"""Run by an agent that knows MCP only over stdio: passes each line on to the tool server."""

import os
import sys
import urllib.request

if __name__ == "__main__":
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {
        "Authorization": os.environ["HATSTAND_TOOLS_CREDENTIAL"],
        "Content-Type": "application/json",
    }
    for line in filter(bytes.strip, sys.stdin.buffer):
        request = urllib.request.Request(os.environ["HATSTAND_TOOLS_URL"], line, headers)
        with opener.open(request) as response:
            reply = response.read()
        if reply:
            print(reply.decode(), flush=True)
