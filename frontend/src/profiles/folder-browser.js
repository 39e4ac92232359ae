import { html, nothing } from "lit-html";
import { api, query } from "../api.js";
import { remote } from "../remote.js";
import { observed, state } from "../store.js";
import { button } from "../ui/button.js";
import { askText } from "../ui/dialog.js";
import { icon } from "../ui/icon.js";
import { openOverlay } from "../ui/overlay.js";
import { pickerList } from "../ui/picker.js";
import { errorState } from "../ui/states.js";

/**
 * Browse the server's folders. Resolves with the chosen path, or undefined.
 * @param {{start?: string | null, profile?: string | null, title?: string}} [options]
 * @returns {Promise<string | undefined>}
 */
export function chooseFolder({ start, profile, title = "Choose a folder" } = {}) {
  const browser = observed({ path: start ?? "", hidden: false, typed: "" });
  const isPath = (/** @type {string} */ text) => /^[/~]/.test(text);
  const go = (/** @type {string} */ path) => (browser.path = path);

  /** @param {string} parent */
  async function create(parent) {
    const folder = await askText({
      title: "New folder",
      label: "Name",
      action: "Create",
      value: isPath(browser.typed) ? "" : browser.typed,
      submit: (name) => api.post("/folders", { parent, name }, { profile }),
    });
    if (folder) go(folder.path);
  }

  /** @param {(path?: string) => void} close */
  function view(close) {
    const { data, error, reload } = remote(
      `/folders${query({ path: browser.path, hidden: browser.hidden })}`,
      { profile },
    );
    /** @type {Workspace[]} */
    const folders = data?.folders ?? [];

    // A path that is typed and not yet opened is the one meant, never the folder on show.
    async function use() {
      const { typed } = browser;
      const found =
        isPath(typed) && (await api.get(`/folders${query({ path: typed })}`, { profile }));
      close((found || data).path);
    }

    return html`<div class="folder-path">
        ${button({
          label: error ? "Home folder" : "Parent folder",
          icon: error ? "house" : "corner-left-up",
          iconOnly: true,
          // Not while a folder loads: a disabled button loses the focus.
          disabled: data?.parent === null,
          onClick: () => go(data?.parent ?? (error ? "" : browser.path)),
        })}
        <span class="mono grow">${data?.path ?? browser.path}</span>
        ${button({ label: "New folder", icon: "plus", small: true, iconOnly: state.phone, disabled: Boolean(error), onClick: () => void (data && create(data.path)) })}
        ${button({ label: "Show hidden folders", icon: "eye", iconOnly: true, pressed: browser.hidden, onClick: () => (browser.hidden = !browser.hidden) })}
      </div>
      ${error && !data ? html`<div class="popover-content">${errorState(error, reload)}</div>` : nothing}
      ${pickerList({
        label: "Filter, or type a path",
        scope: browser.path,
        items: folders.map(({ name, path }) => ({
          label: name,
          value: path,
          lead: icon("folder"),
        })),
        extra(typed) {
          browser.typed = typed;
          return isPath(typed)
            ? [{ label: `Go to ${typed}`, value: typed, lead: icon("arrow-right") }]
            : [];
        },
        empty: data ? "No folders here." : error ? "" : "Loading…",
        onPick: go,
        footer: html`${data?.truncated ? html`<p class="meta folder-note">Not all are listed. Type a path to reach one.</p>` : nothing}
          <div class="dialog-actions">
            ${button({ label: "Cancel", onClick: () => close() })}
            ${button({
              label: "Use this folder",
              kind: "primary",
              disabled: !data && !isPath(browser.typed),
              onClick: use,
            })}
          </div>`,
      })}`;
  }

  return openOverlay({ title, view, kind: "dialog flush" });
}
