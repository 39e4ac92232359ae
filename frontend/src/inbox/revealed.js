// Emoji and several scripts need the joiners and selectors, but never after an ASCII character.
const NEEDED = /[\n\t]|\r\n|(?<=\P{ASCII})(?:\p{Join_Control}|\ufe0e|\ufe0f)/u;
const BLANK = /[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u;
const UNSEEN = new RegExp(`(?!${NEEDED.source})${BLANK.source}`, "gu");

/**
 * Text for a person to approve. Characters that draw nothing, or reorder what is around them,
 * could make a command read as another, so they are spelled out.
 * @param {string} text
 */
export const revealed = (text) =>
  text.replace(
    UNSEEN,
    (unseen) => `‹U+${unseen.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`,
  );
