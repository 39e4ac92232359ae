import { api } from "../api.js";
import { forgetDrafts, savedKeys } from "../chat/drafts.js";
import { confirm } from "../ui/dialog.js";

/** The next person at this browser must find nothing that was typed in it. */
export async function signOut() {
  const text = "The unsent messages and attachments in this browser will be discarded.";
  const question = { title: "Sign out?", text, action: "Discard and sign out", danger: true };
  if (savedKeys().length && !(await confirm(question))) return;
  await api.post("/sign-out");
  await forgetDrafts();
  location.assign("/");
}
