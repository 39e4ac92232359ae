/**
 * @typedef {object} DiffLine
 * @property {"file" | "hunk" | "added" | "removed" | "context" | "note"} kind
 * @property {string} text
 * @property {number} [number] In the new file; for a removed line, in the old one.
 */

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const GIT_HEADER = /^(diff |index |(new|deleted) file mode |$)/;

/**
 * The lines of a unified diff. A hunk's own counts say where it ends, so that a removed
 * "-- comment" is not taken for the name of a file.
 * @param {string} diff
 */
export function diffLines(diff) {
  /** @type {DiffLine[]} */
  const lines = [];
  let [oldNumber, oldLeft, newNumber, newLeft] = [0, 0, 0, 0];
  let oldName = "";
  for (const line of diff.replace(/\n$/, "").split(/\r?\n/)) {
    const hunk = HUNK.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [oldNumber, oldLeft, newNumber, newLeft] = hunk.slice(1).map((part) => Number(part ?? 1));
      lines.push({ kind: "hunk", text: line });
    } else if (newLeft > 0 && line[0] === "+") {
      lines.push({ kind: "added", text, number: newNumber++ });
      newLeft--;
    } else if (oldLeft > 0 && line[0] === "-") {
      lines.push({ kind: "removed", text, number: oldNumber++ });
      oldLeft--;
    } else if (oldLeft > 0 && newLeft > 0 && (line[0] ?? " ") === " ") {
      lines.push({ kind: "context", text, number: newNumber++ });
      [oldNumber, oldLeft, newLeft] = [oldNumber + 1, oldLeft - 1, newLeft - 1];
    } else if (line.startsWith("--- ")) {
      oldName = line.slice(4);
    } else if (line.startsWith("+++ ")) {
      const name = line === "+++ /dev/null" ? oldName : line.slice(4);
      lines.push({ kind: "file", text: name.replace(/^[ab]\//, "").split("\t")[0] });
    } else if (!GIT_HEADER.test(line)) {
      lines.push({ kind: "note", text: line });
    }
  }
  return lines;
}
