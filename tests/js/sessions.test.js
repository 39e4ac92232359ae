import assert from "node:assert/strict";
import { test } from "node:test";
import {
  groupedRows,
  passes,
  withNextPage,
  withSession,
} from "../../frontend/src/sessions/ordering.js";
import { seeded } from "./seeded.js";

const ANY = { profile: null, project: null, archived: false };
const session = (id, updated_at, more) => ({
  id,
  updated_at,
  profile: "work",
  project_id: null,
  pinned: false,
  archived: false,
  ...more,
});
const ids = ({ sessions }) => sessions.map(({ id }) => id);

test("after any changes the list is what the server would send", () => {
  const random = seeded(2);
  const truth = new Map();
  let page = { sessions: [], next_cursor: null };
  for (let round = 0; round < 500; round++) {
    const changed = session(`s${random(20)}`, random(10), {
      pinned: !random(4),
      archived: !random(5),
    });
    truth.set(changed.id, changed);
    page = withSession(page, changed, ANY);
    const expected = [...truth.values()]
      .filter(({ archived }) => !archived)
      .sort((a, b) => b.pinned - a.pinned || b.updated_at - a.updated_at || (a.id < b.id ? 1 : -1));
    assert.deepEqual(page.sessions, expected);
  }
});

test("a session older than the loaded rows waits for its page", () => {
  const page = { sessions: [session("b", 9), session("a", 8)], next_cursor: "more" };
  assert.deepEqual(ids(withSession(page, session("old", 1), ANY)), ["b", "a"]);
  assert.deepEqual(ids(withSession(page, session("a", 8, { title: "x" }), ANY)), ["b", "a"]);
  assert.deepEqual(ids(withNextPage(page, { sessions: [session("a", 8), session("old", 1)] })), [
    "b",
    "a",
    "old",
  ]);
});

test("the filters combine, and an untagged session passes under every profile", () => {
  const filter = { profile: "work", project: "p", archived: true };
  const matching = session("a", 1, { project_id: "p", archived: true });
  assert.ok(passes(matching, filter) && passes({ ...matching, profile: null }, filter));
  for (const other of [{ profile: "home" }, { project_id: null }, { archived: false }]) {
    assert.ok(!passes({ ...matching, ...other }, filter));
  }
});

test("rows are grouped as pinned, then by day", () => {
  const at = (day, hour) => new Date(2026, 2, day, hour).getTime() / 1000;
  const sessions = [
    session("p", at(1, 9), { pinned: true }),
    session("a", at(9, 23)),
    session("b", at(9, 0)),
    session("c", at(8, 23)),
  ];
  assert.deepEqual(
    groupedRows(sessions).map((row) => row.id ?? row),
    ["Pinned", "p", at(9, 23), "a", "b", at(8, 23), "c"],
  );
});
