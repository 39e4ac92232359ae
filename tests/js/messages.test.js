import assert from "node:assert/strict";
import { test } from "node:test";
import { merged, textOf, withDelta, withMessage } from "../../frontend/src/chat/message-list.js";

const message = (id, depth, more) => ({ id, depth, revision: 0, parts: [], branches: [], ...more });
const delta = (revision, text) => ({ message_id: 1, revision, text });
const ids = (messages) => messages.map(({ id }) => id);

test("a replayed delta is not added twice", () => {
  const deltas = [delta(1, "a"), delta(2, "b"), delta(1, "a"), delta(2, "b"), delta(3, "c")];
  const [answer] = deltas.reduce((list, each) => withDelta(list, "text", each), [message(1, 0)]);
  assert.equal(textOf(answer), "abc");
});

test("text after reasoning, and reasoning after closed reasoning, start new parts", () => {
  let list = [message(1, 0, { parts: [{ type: "reasoning", text: "r", replay: {} }] })];
  list = withDelta(withDelta(list, "reasoning", delta(1, "s")), "text", delta(2, "t"));
  assert.deepEqual(
    list[0].parts.map(({ text }) => text),
    ["r", "s", "t"],
  );
});

test("an older copy of a message changes nothing", () => {
  const list = [message(1, 0, { revision: 5 })];
  assert.equal(withMessage(list, message(1, 0, { revision: 4 }), true), list);
});

test("a queued message stays last until it is delivered", () => {
  let list = withMessage([message(1, 0), message(2, null)], message(3, 1), true);
  assert.deepEqual(ids(list), [1, 3, 2]);
  list = withMessage(withMessage(list, message(2, 2, { revision: 1 }), true), message(4, 3), true);
  assert.deepEqual(ids(list), [1, 3, 2, 4]);
});

test("a new branch replaces the old one, and an update keeps its siblings", () => {
  const list = [message(1, 0), message(2, 1, { branches: [9, 2] }), message(3, 2)];
  assert.deepEqual(ids(withMessage(list, message(4, 1), true)), [1, 4]);
  assert.deepEqual(withMessage(list, message(2, 1, { revision: 1 }), true)[1].branches, [9, 2]);
});

test("a window into the past takes no new messages", () => {
  assert.deepEqual(ids(withMessage([message(1, 0)], message(90, 89), false)), [1]);
});

test("overlapping pages keep the later revision", () => {
  const list = merged([message(2, 1, { revision: 3 })], [message(1, 0), message(2, 1)]);
  assert.deepEqual(
    list.map(({ revision }) => revision),
    [0, 3],
  );
});
