// Which module draws each section of the address. All but the new-session page load on first use.

import { keyed } from "lit-html/directives/keyed.js";
import { newSessionPage, sessionPage } from "../chat/new-session.js";
import { lazy } from "../ui/lazy.js";

/** @type {(folder: string) => (view: (module: {view: (route: Route) => View}) => View) => View} */
const feature = (folder) => lazy(() => import(`../${folder}/page.js`));

const notFound = lazy(() => import("./not-found.js"));
const settings = feature("settings");
const PAGES = new Map([
  ["s", sessionPage],
  ["inbox", feature("inbox")],
  ["board", feature("board")],
  ["schedules", feature("schedules")],
  ["usage", feature("usage")],
  ["devices", feature("devices")],
  ["data", feature("data")],
  ["settings", settings],
  ["memory", settings],
  ["skills", settings],
  ["setup", settings],
  ["new-profile", settings],
]);

/** @param {Route} route */
function routedView(route) {
  if (!route.section) return newSessionPage();
  const withModule = PAGES.get(route.section) ?? notFound;
  return withModule((module) => module.view(route));
}

/**
 * Keyed, so that no scroll position or half-typed field passes from one profile to the next.
 * @param {Route} route
 */
export const currentPage = (route) => keyed(`${route.profile}/${route.section}`, routedView(route));
