import { html } from "lit-html";
import { selectField } from "../ui/fields.js";
import { months } from "./periods.js";

/** @type {(value: string, onChange: (month: string) => unknown) => View} Months read 2027-01. */
export const monthField = (value, onChange) =>
  html`<div class="usage-period">
    ${selectField({ label: "Month", value, choices: months(new Date()), onChange })}
  </div>`;
