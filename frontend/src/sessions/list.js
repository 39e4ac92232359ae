import { html } from "lit-html";

export const homeShowsSessions = () => false;
export const sessionList = () => html`<span class="grow"></span>`;
