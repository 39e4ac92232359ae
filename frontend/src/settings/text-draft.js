// Editing a file that the agent, another tab or a person's editor may write at the same time.

import { ApiError } from "../api.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { saveBar } from "./form.js";

/**
 * @param {string} name Names its state.
 * @param {{text: string, version: string}} saved
 * @param {(text: string, version: string | null) => Promise<unknown>} write
 */
export function textDraft(name, saved, write) {
  const draft = local(`text ${name}`, () => ({
    text: /** @type {string | null} */ (null),
    basedOn: "",
    error: /** @type {unknown} */ (null),
  }));
  const isDirty = draft.text !== null && draft.text !== saved.text;
  const hasConflict = () => draft.error instanceof ApiError && draft.error.status === 409;
  return {
    draft,
    isDirty,
    hasConflict,
    text: draft.text ?? saved.text,

    /** @param {string} text */
    edit(text) {
      if (!isDirty) draft.basedOn = saved.version;
      draft.text = text === saved.text ? null : text;
    },
    discard: () => Object.assign(draft, { text: null, error: null }),

    /** Resolves with whether all of it is saved. */
    async save(overwrite = false) {
      const { text, basedOn } = draft;
      if (text === null) return true;
      try {
        const { version } = /** @type {{version: string}} */ (
          await write(text, overwrite ? null : basedOn)
        );
        const typedSince = draft.text === text ? null : draft.text;
        Object.assign(draft, { text: typedSince, basedOn: version, error: null });
        return typedSince === null;
      } catch (error) {
        draft.error = error;
        return false;
      }
    },
  };
}

/**
 * The save bar for some drafts. After a conflict it offers to keep either side.
 * @param {ReturnType<typeof textDraft>[]} drafts
 * @param {() => unknown} [onDone]
 */
export function draftsBar(drafts, onDone) {
  const conflicts = drafts.filter((each) => each.hasConflict());
  async function overwrite() {
    const saved = await Promise.all(conflicts.map((each) => each.save(true)));
    if (saved.every(Boolean)) onDone?.();
  }
  return saveBar({
    error: drafts.find(({ draft }) => draft.error)?.draft.error,
    discard() {
      for (const each of conflicts.length ? conflicts : drafts) each.discard();
      onDone?.();
    },
    extra: conflicts.length
      ? button({ label: "Overwrite with mine", kind: "danger", onClick: overwrite })
      : undefined,
  });
}
