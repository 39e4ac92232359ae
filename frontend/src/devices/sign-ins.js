// The lists of guests and of the owner's devices.

import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api } from "../api.js";
import { hiddenCount } from "../clients/hidden-count.js";
import { clientNames, isClientShown } from "../clients/view.js";
import { dateTime, plural, relativeTime } from "../format.js";
import { GUEST_ROLES, roleLabel } from "../guests/roles.js";
import { signOut } from "../shell/sign-out.js";
import { observed } from "../store.js";
import { button } from "../ui/button.js";
import { confirm, openForm } from "../ui/dialog.js";
import { radioGroup, selectField, textField } from "../ui/fields.js";
import { section } from "../ui/layout.js";
import { menuButton } from "../ui/menu.js";
import { badge, notice } from "../ui/states.js";
import { expiryAfter, LIFETIMES, openInvitation } from "./invite.js";
import { newCode, showCode } from "./links.js";

/** @typedef {Api.ListedSignIn} SignIn */

/** @param {SignIn} signIn */
const hasExpired = ({ expires_at }) => expires_at !== null && expires_at * 1000 <= Date.now();

/** @param {SignIn} signIn */
function times(signIn) {
  const { last_used_at, expires_at } = signIn;
  const used = last_used_at ? `Last used ${relativeTime(last_used_at)}` : "Not used yet";
  if (!expires_at) return signIn.token_id ? used : `${used} · No expiry`;
  return `${used} · ${hasExpired(signIn) ? "Expired" : "Expires"} ${dateTime(expires_at)}`;
}

/** @param {SignIn} signIn */
async function revoke({ id, name, kind, token_id }) {
  const again = token_id ? " The guest's link can sign it in again, unless you revoke that." : "";
  const text =
    kind === "token"
      ? "Its link, its devices and its scripts stop working at once."
      : `It is signed out at once.${again}`;
  if (await confirm({ title: `Revoke ${name}?`, text, action: "Revoke", danger: true }))
    await api.delete(`/tokens/${id}`);
}

/** @param {SignIn} signIn */
function edit({ id, name, role, expires_at }) {
  const form = observed({ name, role, days: "same" });
  const same = { value: "same", label: expires_at ? dateTime(expires_at) : "Never" };
  openForm({
    title: `Edit ${name}`,
    action: "Save",
    valid: () => Boolean(form.name.trim()),
    view: () => [
      textField({ label: "Name", value: form.name, onInput: (text) => (form.name = text) }),
      role &&
        radioGroup({
          label: "Role",
          value: form.role,
          choices: GUEST_ROLES,
          onChange: (chosen) => (form.role = chosen),
        }),
      selectField({
        label: "Expires",
        value: form.days,
        choices: [same, ...LIFETIMES.filter(({ label }) => label !== same.label)],
        onChange: (days) => (form.days = days),
      }),
    ],
    submit: () =>
      api.patch(`/tokens/${id}`, {
        name: form.name,
        role: form.role === role ? undefined : form.role,
        expires_at: form.days === "same" ? undefined : expiryAfter(form.days),
      }),
  });
}

/** @type {(signIn: SignIn, marks: View, more?: import("../ui/menu.js").MenuItems) => View} */
const row = (signIn, marks, more = []) =>
  html`<li class="sign-in ${signIn.token_id ? "of-guest" : ""}" data-testid="sign-in">
    <div class="grow">
      <div class="row wrap">
        <strong><bdi>${signIn.name}</bdi></strong
        >${marks}
      </div>
      <p class="meta">${times(signIn)}</p>
    </div>
    ${
      signIn.current
        ? button({ label: "Sign out", small: true, onClick: signOut })
        : button({ label: "Revoke", small: true, onClick: () => revoke(signIn) })
    }
    ${menuButton(`Actions for ${signIn.name}`, () => [
      { label: "Edit", icon: "pencil", run: () => edit(signIn) },
      ...more,
    ])}
  </li>`;

/** @param {SignIn} token */
function newProfiles({ id, name, client, unconfirmed }) {
  if (!unconfirmed.length) return nothing;
  const open = () => api.patch(`/tokens/${id}`, { confirm_profiles: true });
  return html`<li class="sign-in-question">
    ${notice({
      text: `${client} has gained ${unconfirmed.join(", ")}, which ${name} cannot see yet.`,
      action: button({ label: "Confirm", small: true, onClick: open }),
    })}
  </li>`;
}

/** @type {(token: SignIn, devices: SignIn[], address: string) => View} */
function guest(token, devices, address) {
  const marks = [
    badge(token.client),
    badge(roleLabel(token.role), { kind: "accent" }),
    hasExpired(token) ? badge("Expired", { kind: "warning", icon: "clock" }) : nothing,
  ];
  const pair = async () => showCode(`Sign ${token.name} in`, await newCode(address, token.id));
  return html`<ul class="list">
    ${row(token, marks, [!hasExpired(token) && { label: "New QR code", icon: "qr-code", run: pair }])}
    ${newProfiles(token)}
    ${devices.filter(({ token_id }) => token_id === token.id).map((device) => row(device, nothing))}
  </ul>`;
}

/** @type {(list: Api.SignInList, address: string) => View} */
export function guestSection({ tokens, devices }, address) {
  const shown = tokens.filter(({ client }) => isClientShown(client));
  const others = tokens.length - shown.length;
  const canInvite = clientNames().length > 0;
  const invite = () => void openInvitation(address);
  return section(
    {
      title: "Guests",
      text: canInvite
        ? "A colleague, a client or a script that sees one client's work and nothing else."
        : "A guest sees one client's work and nothing else. First give a profile a client, in its settings.",
      actions:
        (canInvite && button({ label: "Invite", icon: "user-plus", onClick: invite })) || nothing,
    },
    [
      repeat(
        shown,
        ({ id }) => id,
        (token) => guest(token, devices, address),
      ),
      hiddenCount(others, `${plural(others, "guest")} of other clients.`),
    ],
  );
}

/** @param {Api.SignInList} list */
export const deviceSection = ({ devices }) =>
  section(
    { title: "Your devices", text: "Each opens every profile. Revoke one that is lost." },
    html`<ul class="list">
      ${repeat(
        devices.filter(({ token_id }) => !token_id),
        ({ id }) => id,
        (device) => row(device, device.current ? badge("This browser") : nothing),
      )}
    </ul>`,
  );
