import assert from "node:assert/strict";
import { test } from "node:test";
import { snippetPieces } from "../../frontend/src/find/snippet.js";
import { baseName, dayLabel, fileSize, relativeTime } from "../../frontend/src/format.js";
import { revealed } from "../../frontend/src/inbox/revealed.js";
import { diffLines } from "../../frontend/src/ui/diff-lines.js";
import { matching } from "../../frontend/src/ui/matching.js";

test("a diff's lines are numbered, and removed dashes are no file header", () => {
  const diff = "--- a/q.sql\n+++ b/q.sql\n@@ -4,2 +4,2 @@\n keep\n--- old\n+++ new\n";
  assert.deepEqual(
    diffLines(diff).map(({ kind, text, number }) => [kind, text, number]),
    [
      ["file", "q.sql", undefined],
      ["hunk", "@@ -4,2 +4,2 @@", undefined],
      ["context", "keep", 4],
      ["removed", "-- old", 5],
      ["added", "++ new", 5],
    ],
  );
});

test("a deleted file is named, and lines outside any hunk are still shown", () => {
  const lines = diffLines("--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n+smuggled\n");
  assert.deepEqual([lines[0].text, lines.at(-1).text], ["gone", "+smuggled"]);
});

test("a picker matches every word, whatever its case and accents", () => {
  const items = [{ label: "Café Müller", detail: "client" }, { label: "cafeteria" }];
  assert.deepEqual(matching(items, " CLIENT  cafe"), [items[0]]);
  assert.deepEqual(matching(items, "c++ ("), []);
});

test("the name that was typed comes before those that only hold it", () => {
  const items = ["Keyboard", "board-eu", "Board"].map((label) => ({ label }));
  assert.deepEqual(matching(items, "board "), items.toReversed());
});

test("a snippet is cut at its matches", () => {
  assert.deepEqual(snippetPieces("😀 deploy now", [[3, 9]]), [
    { text: "😀 ", matches: false },
    { text: "deploy", matches: true },
    { text: " now", matches: false },
  ]);
});

test("characters that hide or reorder a command are spelled out", () => {
  assert.equal(revealed("ls \u202e#\r x\r\n\ty"), "ls ‹U+202E›#‹U+000D› x\r\n\ty");
  assert.equal(revealed("r\u200dm\u00ad \u{e0041}"), "r‹U+200D›m‹U+00AD› ‹U+E0041›");
  assert.equal(revealed("👩‍💻 ❤️ می‌روم"), "👩‍💻 ❤️ می‌روم");
});

test("days are told by the calendar, not by 24 hours", () => {
  const at = (day, hour) => new Date(2026, 2, day, hour).getTime() / 1000;
  assert.equal(dayLabel(at(9, 0), at(9, 23)), "Today");
  assert.equal(dayLabel(at(8, 23), at(9, 0)), "Yesterday");
});

test("times, sizes and paths read naturally", () => {
  const times = [-20, -300, 7200, -86_400].map((offset) => relativeTime(1e9 + offset, 1e9));
  assert.deepEqual(times, ["just now", "5 min ago", "in 2 h", "1 day ago"]);
  assert.deepEqual([0, 999, 1500, 25e6].map(fileSize), ["0 B", "999 B", "1.5 kB", "25 MB"]);
  assert.deepEqual(["/a/b/", "/"].map(baseName), ["b", "/"]);
});
