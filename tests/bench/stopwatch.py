"""A client that times what it sends, under the routes of the OpenAPI document."""

import re
import time
from collections import defaultdict
from contextlib import contextmanager

from werkzeug.routing import Map, Rule

from tests.support.client import Client


class Stopwatch(Client):
    def __init__(self, server, name):
        super().__init__(server, name)
        self.untimed = Client(server, name)
        paths = self.untimed.get("/openapi.json")["paths"]
        self.operations = {
            f"{method.upper()} {path.removeprefix('/api')}": operation
            for path, operations in paths.items()
            for method, operation in operations.items()
            if method != "parameters" and path.startswith("/api/")
        }
        rules = [
            Rule(re.sub(r"{(\w+)}", r"<\1>", path), methods=[method], endpoint=route)
            for route in self.operations
            for method, path in [route.split()]
        ]
        self._routes = Map(rules).bind("")
        self.times, self.visited, self._case = defaultdict(list), set(), ""

    def request(self, method, path, /, *arguments, **options):
        route, _ = self._routes.match(path.partition("?")[0], method)
        self.visited.add(route)
        with self.timing(f"`{route}`{self._case}"):
            response = super().request(method, path, *arguments, **options)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response

    @contextmanager
    def timing(self, what):
        began = time.perf_counter()
        yield
        self.times[what].append((time.perf_counter() - began) * 1000)

    @contextmanager
    def case(self, name):
        """Requests in it get rows of their own."""
        self._case = f", {name}"
        yield
        self._case = ""
