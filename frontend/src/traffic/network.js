// The choices of `sandbox.network`, which the settings and the Traffic page both offer.

import { radioGroup } from "../ui/fields.js";

const CHOICES = [
  { value: "ask", label: "Ask me", description: "The connection waits for you in the inbox." },
  {
    value: "true",
    label: "Allow the whole internet",
    description: "This machine and private networks still need an entry.",
  },
  { value: "false", label: "Refuse", description: "Only the allowed hosts can be reached." },
];

/** @type {(value: unknown, onChange: (value: "ask" | boolean) => unknown, error?: string | null) => View} */
export const networkChoice = (value, onChange, error) =>
  radioGroup({
    label: "Any other host",
    name: "sandbox.network",
    value: String(value ?? "ask"),
    choices: CHOICES,
    error,
    onChange: (chosen) => onChange(chosen === "ask" ? chosen : chosen === "true"),
  });
