import { button } from "./button.js";
import { toast } from "./toast.js";

/** @param {string} text */
async function copyText(text) {
  if (!navigator.clipboard) throw new Error("Browsers allow copying only over HTTPS or localhost.");
  await navigator.clipboard.writeText(text);
  toast("Copied");
}

/** @param {string | (() => string)} text */
export const copyButton = (text, label = "Copy") =>
  button({
    label,
    icon: "copy",
    iconOnly: true,
    small: true,
    onClick: () => copyText(typeof text === "string" ? text : text()),
  });
