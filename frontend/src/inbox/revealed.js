const UNSEEN = /(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\u2060\ufeff]/gu;

/**
 * Text for a person to approve. Characters that draw nothing, or reorder what is around them,
 * could make a command read as another, so they are spelled out.
 * @param {string} text
 */
export const revealed = (text) =>
  text.replace(
    UNSEEN,
    (unseen) => `‹U+${unseen.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
  );
