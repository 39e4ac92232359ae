import { html, nothing } from "lit-html";
import { ref } from "lit-html/directives/ref.js";
import { state } from "../store.js";
import { button } from "./button.js";

/**
 * A page: a header that stays, and a body that scrolls.
 * @param {object} options
 * @param {string} options.title
 * @param {string} [options.back] The address one level up.
 * @param {View} [options.beside] Follows the title.
 * @param {View} [options.actions]
 * @param {View} [options.tabs]
 * @param {"narrow" | "wide" | "full"} [options.width] A full body has no padding or scrolling.
 * @param {View} body
 */
export function page({ title, back, beside, actions, tabs, width = "narrow" }, body) {
  state.heading = title;
  return html`<div class="page">
    <div class="page-header">
      ${back && button({ label: "Back", icon: "arrow-left", iconOnly: true, href: back })}
      <h1 class="truncate">${title}</h1>
      ${beside}
      <div class="page-actions">${actions}</div>
    </div>
    ${tabs}
    ${
      width === "full"
        ? html`<div class="page-full">${body}</div>`
        : html`<div class="page-scroll" tabindex="0" role="region" aria-label=${title}>
            <div class="page-body ${width}">${body}</div>
          </div>`
    }
  </div>`;
}

/** A phone has no room for every tab. @param {Element} [tab] */
const reveal = (tab) =>
  queueMicrotask(() => tab?.scrollIntoView({ block: "nearest", inline: "center" }));

/**
 * @param {string} label
 * @param {{label: View, href: string, current: boolean}[]} links
 */
export const tabs = (label, links) =>
  html`<nav class="tabs" aria-label=${label}>
    ${links.map(
      (link) =>
        html`<a
          href=${link.href}
          aria-current=${link.current ? "page" : nothing}
          ${link.current && state.phone ? ref(reveal) : nothing}
          >${link.label}</a
        >`,
    )}
  </nav>`;

/**
 * A titled part of a page.
 * @param {{title: string, text?: View, actions?: View, id?: string}} options
 * @param {View} body
 */
export const section = ({ title, text, actions, id }, body) =>
  html`<section class="stack" id=${id ?? nothing}>
    <div class="section-head">
      <h2>${title}</h2>
      ${text && html`<p class="section-text">${text}</p>`}
      <div class="row">${actions}</div>
    </div>
    ${body}
  </section>`;
