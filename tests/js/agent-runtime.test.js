import assert from "node:assert/strict";
import { test } from "node:test";
import {
  chosenAgent,
  commandLine,
  withAgent,
  withChanges,
} from "../../frontend/src/agents/runtime.js";

test("every written form names its agent", () => {
  assert.equal(chosenAgent(null), "builtin");
  assert.equal(chosenAgent({ type: "Built-in", command: "left over" }), "builtin");
  assert.equal(chosenAgent("OpenCode"), "opencode");
  assert.equal(chosenAgent({ type: "acp", preset: "Claude Code" }), "claude-code");
  assert.equal(chosenAgent({ command: ["mine"] }), "custom");
  assert.equal(chosenAgent({ type: "acp" }), "custom");
});

test("another agent runs in the same place, without the last one's command or mode", () => {
  const before = { preset: "codex", command: "npx codex-acp", mode: "agent", prefix: "ssh box" };
  const after = { type: "acp", preset: "hermes", prefix: "ssh box" };
  assert.deepEqual(withAgent(before, "hermes"), after);
  assert.equal(withAgent(before, "builtin"), null);
});

test("an edit keeps what the editor does not show, and drops what was emptied", () => {
  const before = { type: "codex", env: { A: "${B}" }, prefix: "ssh box" };
  assert.deepEqual(withChanges(before, { prefix: "" }), { type: "codex", env: { A: "${B}" } });
});

test("a listed command is shown with the quotes that it needs", () => {
  assert.equal(commandLine(["run", "a b", "it's", ""]), `run 'a b' 'it'\\''s' ''`);
});
