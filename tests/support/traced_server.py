"""The `hatstand` command, noting each SQL statement in `statements.jsonl` where it is run."""

import json
from pathlib import Path

from hatstand.cli import main
from hatstand.storage.database import Database

log, connect = Path("statements.jsonl").open("ab", buffering=0), Database._connect  # noqa: SIM115


def connect_traced(self):
    connection = connect(self)
    connection.set_trace_callback(lambda sql: log.write(f"{json.dumps(sql)}\n".encode()))
    return connection


Database._connect = connect_traced
main()
