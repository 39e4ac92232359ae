import { local } from "../store.js";
import { button } from "../ui/button.js";

/**
 * A list that grows by a page at each press of its button. Each page starts where the one before
 * it ends now, so the whole stays without gaps when the first one is fetched again.
 * @param {string} name
 * @param {string} field The reply's list.
 * @param {(cursor: string | null) => import("../remote.js").Remote<any>} pageAt
 */
export function pages(name, field, pageAt) {
  const wanted = local(name, () => ({ pages: 1 }));
  const found = [pageAt(null)];
  const cursor = () => found.at(-1)?.data?.next_cursor;
  while (found.length < wanted.pages && cursor()) found.push(pageAt(cursor()));
  return {
    first: found[0],
    items: found.flatMap(({ data }) => data?.[field] ?? []),
    more: cursor()
      ? button({ label: "Show older", kind: "ghost", onClick: () => wanted.pages++ })
      : null,
  };
}
