// Under a client's profile the page shows that client alone, until the person asks for everything.

import { profileNamed, state } from "../store.js";

/** @param {string | null | undefined} profile */
export const clientOf = (profile) => profileNamed(profile)?.client ?? null;

/** The client that the page is limited to, or null while it shows everything. */
export const shownClient = () => (state.everything ? null : clientOf(state.profile));

/** @param {string | null | undefined} profile */
export const isShown = (profile) => isClientShown(clientOf(profile));

export const shownProfiles = () => state.profiles.filter(({ name }) => isShown(name));

/**
 * Sessions without a profile are nobody's, so they are left out too.
 * @param {SessionPage} page
 */
export const inView = (page) =>
  shownClient()
    ? { ...page, sessions: page.sessions.filter(({ profile }) => isShown(profile)) }
    : page;

/** The `scope` of a list that goes beyond this tab's profile. */
export const wideScope = () => (shownClient() ? "client" : "all");

/** @param {"profile" | "all"} scope */
export const scopeLabel = (scope) =>
  scope === "profile" ? "This profile" : shownClient() ? "This client" : "All profiles";

/** @param {string | null} client */
export const isClientShown = (client) => !shownClient() || client === shownClient();

/** By name. */
export const clientNames = () =>
  [...new Set(state.profiles.flatMap(({ client }) => client ?? []))].sort();
