// A folder that is added to a profile is open to its agent, whoever else it belongs to.

import { api, query } from "../api.js";
import { state } from "../store.js";
import { confirm } from "../ui/dialog.js";

/**
 * Asks first if the folder is another profile's.
 * @type {(path: string, profile?: string) => Promise<boolean>}
 */
export async function mayShare(path, profile = state.profile) {
  const { profiles } = await api.get(`/workspaces/owners${query({ path })}`, { profile });
  if (!profiles.length) return true;
  return confirm({
    title: `Share this folder with ${profile}?`,
    text: `${path} belongs to ${profiles.join(", ")}. The agent of ${profile} could read it, and send it to its own provider.`,
    action: "Share the folder",
  });
}
