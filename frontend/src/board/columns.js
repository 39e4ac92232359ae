// A board holds only the top of each column. These keep that window true as cards change.

/** @type {(a: Card, b: Card) => number} */
const byPlace = (a, b) => a.position - b.position || a.number - b.number;

/** @type {(page: {tasks: Card[], next_cursor: string | null}) => number} */
const edgeOf = ({ tasks, next_cursor }) =>
  next_cursor ? (tasks.at(-1)?.position ?? -Infinity) : Infinity;

/** @type {(column: Omit<BoardColumn, "edge">) => BoardColumn} */
export const opened = (column) => ({ ...column, edge: edgeOf(column) });

/** @type {(columns: BoardColumn[], test: (card: Card) => boolean) => Card | undefined} */
export function findCard(columns, test) {
  for (const { tasks } of columns) {
    const card = tasks.find(test);
    if (card) return card;
  }
}

/**
 * Columns that do not change keep their identity, so that they are not drawn again.
 * @type {(columns: BoardColumn[], id: string) => BoardColumn[]}
 */
export const without = (columns, id) =>
  columns.map((column) =>
    column.tasks.some((card) => card.id === id)
      ? { ...column, tasks: column.tasks.filter((card) => card.id !== id) }
      : column,
  );

/** @type {(columns: BoardColumn[], card: Card) => BoardColumn[]} */
export function withCard(columns, card) {
  const known = findCard(columns, ({ id }) => id === card.id);
  if (known && known.revision > card.revision) return columns;
  return without(columns, card.id).map((column) =>
    column.step_id === card.step_id && !card.archived_at && card.position <= column.edge
      ? { ...column, tasks: [...column.tasks, card].sort(byPlace) }
      : column,
  );
}

/**
 * @param {BoardColumn[]} columns
 * @param {string} stepId
 * @param {{tasks: Card[], next_cursor: string | null}} page
 */
export function withPage(columns, stepId, page) {
  const grown = { next_cursor: page.next_cursor, edge: edgeOf(page) };
  const widened = columns.map((each) => (each.step_id === stepId ? { ...each, ...grown } : each));
  return page.tasks.reduce(withCard, widened);
}

/**
 * Where the server will put a card, near enough to show it there at once.
 * @param {BoardColumn} column
 * @param {string} place "top", or the id of the card above.
 */
export function positionAt({ tasks, edge }, place) {
  const index = tasks.findIndex(({ id }) => id === place);
  const [above, below] = [tasks[index]?.position, tasks[index + 1]?.position];
  if (above === undefined) return (below ?? 1) - 1;
  return below === undefined ? Math.min(above + 1, edge) : (above + below) / 2;
}
