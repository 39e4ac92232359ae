// Inviting a guest: a token for one client, handed over as a link or a QR code.

import { html } from "lit-html";
import { api, fieldError } from "../api.js";
import { clientNames, clientOf, isClientShown } from "../clients/view.js";
import { draft } from "../drafts.js";
import { GUEST_ROLES } from "../guests/roles.js";
import { state } from "../store.js";
import { openDialog, openForm } from "../ui/dialog.js";
import { field, radioGroup, selectField, textField } from "../ui/fields.js";
import { codeView, copyable, newCode, reachNotice } from "./links.js";

const DAY_SECONDS = 86_400;

export const LIFETIMES = [
  { value: "1", label: "In a day" },
  ...[7, 30, 90].map((days) => ({ value: String(days), label: `In ${days} days` })),
  { value: "365", label: "In a year" },
  { value: "never", label: "Never" },
];

/** @param {string} days */
export const expiryAfter = (days) =>
  days === "never" ? null : Date.now() / 1000 + Number(days) * DAY_SECONDS;

/** @param {string} address */
export async function openInvitation(address) {
  const form = draft("invite a guest", {
    name: "",
    client: clientOf(state.profile) ?? clientNames()[0],
    role: "view",
    days: "30",
    address,
  });
  const profiles = () => state.profiles.filter(({ client }) => client === form.client);

  async function submit() {
    const { name, client, role, days } = form;
    /** @type {Api.IssuedToken} */
    const token = await api.post("/tokens", { name, client, role, expires_at: expiryAfter(days) });
    try {
      return { token, code: await newCode(form.address, token.id) };
    } catch (error) {
      await api.delete(`/tokens/${token.id}`); // Nobody has seen it, and nobody will.
      throw error;
    }
  }

  const invited = await openForm({
    title: "Invite a guest",
    action: "Create invitation",
    draft: form,
    valid: () => Boolean(form.name.trim()),
    submit,
    view: (error) => [
      textField({
        label: "Name",
        hint: "History and the statement show it.",
        autofocus: true,
        value: form.name,
        onInput: (text) => (form.name = text),
      }),
      selectField({
        label: "Client",
        hint: `Opens ${profiles()
          .map(({ name }) => name)
          .join(", ")}, with all past sessions.`,
        value: form.client,
        choices: clientNames()
          .filter(isClientShown)
          .map((value) => ({ value, label: value })),
        onChange: (client) => (form.client = client),
      }),
      radioGroup({
        label: "Role",
        value: form.role,
        choices: GUEST_ROLES,
        onChange: (role) => (form.role = role),
      }),
      selectField({
        label: "Expires",
        value: form.days,
        choices: LIFETIMES,
        onChange: (days) => (form.days = days),
      }),
      textField({
        label: "Address of this Hatstand",
        value: form.address,
        error: fieldError(error, "address"),
        mono: true,
        onInput: (text) => (form.address = text),
      }),
      reachNotice(form.address, "A guest elsewhere"),
    ],
  });
  if (invited) showInvitation(invited.token, invited.code);
}

/** @type {(token: Api.IssuedToken, code: Api.Pairing) => void} */
const showInvitation = ({ name, token }, code) =>
  void openDialog({
    title: `Invitation for ${name}`,
    view: () =>
      html`<div class="stack">
        ${field(
          {
            label: "Link to send",
            hint: "Shown only now. It signs in whoever has it, until it expires or you revoke it.",
          },
          copyable(`${new URL(code.url).origin}/?token=${token}`),
        )}
        ${field({ label: "Token, for a script" }, copyable(token))} ${codeView(code)}
        <p class="muted">The code signs one device in, within ${code.expires_in / 60} minutes.</p>
      </div>`,
  });
