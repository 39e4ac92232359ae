import { local } from "../store.js";
import { button } from "./button.js";
import { errorState } from "./states.js";

/**
 * A list that grows by a page at each press of its button. Each page starts where the one before
 * it ends now, so the whole stays without gaps when the first one is fetched again.
 * @param {string} name
 * @param {string} field The reply's list.
 * @param {(cursor: string | null) => import("../remote.js").Remote<any>} source
 */
export function paged(name, field, source) {
  const wanted = local(`pages of ${name}`, () => ({ pages: 1 }));
  const found = [source(null)];
  const cursor = () => found.at(-1)?.data?.next_cursor;
  while (found.length < wanted.pages && cursor()) found.push(source(cursor()));
  const { error, reload } = found[found.length - 1];
  const showMore = () =>
    button({ label: "Show more", kind: "ghost", onClick: () => wanted.pages++ });
  return {
    first: found[0],
    rows: found.flatMap(({ data }) => data?.[field] ?? []),
    more: error ? errorState(error, reload) : cursor() && showMore(),
  };
}
