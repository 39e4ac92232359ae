import asyncio

import pytest

from hatstand.events.bus import READER_BYTES, EventBus
from hatstand.storage.database import Database


def test_a_rolled_back_savepoint_takes_its_writes_and_its_events_with_it(tmp_path):
    db, told = Database(tmp_path), []

    def add(name):
        with db.write() as tx:
            tx.execute("INSERT INTO projects VALUES (?, 'x', NULL, NULL, 0)", (name,))
            tx.after_commit(lambda: told.append(name))

    with db.write():
        add("kept")
        with pytest.raises(ZeroDivisionError), db.write():
            add("lost")
            raise ZeroDivisionError
        assert told == []
    assert told == [row[0] for row in db.read().execute("SELECT id FROM projects")] == ["kept"]


def test_a_stream_that_was_let_in_before_a_drop_and_begins_after_it_ends_at_once():
    async def read():
        bus = EventBus()
        stream = bus.stream(None, bus.cursor, bus.drops)
        bus.drop_readers()
        bus.publish("note", "after the drop")
        async with asyncio.timeout(5):
            return [chunk async for chunk in stream]

    assert asyncio.run(read()) == [b"retry: 1000\n\n"]


def test_a_slow_reader_is_told_to_reload_instead_of_being_waited_for():
    async def read_late():
        bus = EventBus()
        stream = bus.stream(None, bus.cursor, bus.drops)
        await anext(stream)
        for _ in range(READER_BYTES // 1000 + 1):
            bus.publish("note", "x" * 1000)
        return await anext(stream)

    backlog = asyncio.run(read_late())
    assert b"event: reload" in backlog.split(b"\n\n")[0]
    assert len(backlog) < READER_BYTES
