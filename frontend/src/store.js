// The one store. Actions change it; every change draws the page again, once per task.

/** @returns {SessionPage} */
const noSessions = () => ({ sessions: [], next_cursor: null });

export const state = {
  /** @type {"loading" | "ready" | "signed-out" | "failed"} */
  phase: "loading",
  failure: "",
  /** Whether the first paint is over, which does without whatever can wait. */
  isPainted: false,
  /** @type {Route} */
  route: { profile: "", section: "", rest: [], query: new URLSearchParams() },
  /** @type {Api.Caller | null} Who is signed in. */
  caller: null,
  /** The name of this tab's profile. */
  profile: "",
  /** @type {Profile[]} */
  profiles: [],
  /** @type {Model[]} */
  models: [],
  /** @type {Workspace[]} */
  workspaces: [],
  /** @type {string | null} */
  lastWorkspace: null,
  /** @type {Project[]} */
  projects: [],
  /** The newest sessions of each scope, so that the toggle needs no request. */
  lists: { profile: noSessions(), all: noSessions() },
  /** @type {"profile" | "all"} */
  scope: "profile",
  /** @type {Omit<SessionFilter, "profile">} */
  filter: { project: null, archived: false },
  /** @type {SessionChoices} What the next new session takes in place of the profile's defaults. */
  choices: {},
  inboxCount: 0,
  /** Under a client's profile: whether other clients show too, and what waits for them. */
  everything: false,
  inboxElsewhere: 0,
  asksAboutClients: false,
  connected: true,
  phone: false,
  sidebarOpen: false,
  /** @type {{view: () => View, close: () => void, dismiss: () => unknown}[]} Dialogs and popovers, the topmost last. */
  overlays: [],
  /** The heading of the page being drawn, which the tab's title repeats. */
  heading: "",
};

/** @type {Map<string, {value: any, used: boolean, ended: AbortController}>} */
const locals = new Map();
let draw = () => {};
let scheduled = false;

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  redraw();
}

export function redraw() {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw();
    dropUnusedLocals();
  });
}

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
  redraw();
}

/**
 * State that belongs to a view. It lasts while some view asks for it on every draw, and never
 * outlives a profile switch, so a late reply lands in an object that nothing shows.
 * Assigning to one of its fields draws the page again.
 * @template {object} T
 * @param {string} name
 * @param {(ended: AbortSignal) => T} create
 * @returns {T}
 */
export function local(name, create) {
  const key = `${state.profile}\n${name}`;
  let entry = locals.get(key);
  if (!entry) {
    const ended = new AbortController();
    entry = { value: observed(create(ended.signal)), used: true, ended };
    locals.set(key, entry);
  }
  entry.used = true;
  return entry.value;
}

/**
 * An object that draws the page again when one of its own fields changes.
 * @template {object} T
 * @param {T} fields
 * @returns {T}
 */
export function observed(fields) {
  return new Proxy(fields, {
    set(target, key, value) {
      if (!Object.is(Reflect.get(target, key), value)) redraw();
      return Reflect.set(target, key, value);
    },
  });
}

function dropUnusedLocals() {
  for (const [key, entry] of locals) {
    if (!entry.used) {
      locals.delete(key);
      entry.ended.abort();
    }
    entry.used = false;
  }
}

/** @param {string | null | undefined} name */
export const profileNamed = (name) => state.profiles.find((profile) => profile.name === name);

export const currentProfile = () => /** @type {Profile} */ (profileNamed(state.profile));
