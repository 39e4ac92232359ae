import { html } from "lit-html";

/** @type {(title: string, text: string, action: View) => View} */
export const row = (title, text, action) =>
  html`<li class="data-row">
    <div class="grow">
      <strong>${title}</strong>
      <p class="meta">${text}</p>
    </div>
    <div class="data-actions">${action}</div>
  </li>`;
