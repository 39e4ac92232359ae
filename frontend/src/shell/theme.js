import { redraw } from "../store.js";

export const THEMES = [
  { name: "system", label: "Follow the system", icon: "monitor" },
  { name: "light", label: "Light", icon: "sun" },
  { name: "dark", label: "Dark", icon: "moon" },
];

export const currentTheme = () => document.documentElement.dataset.theme;

/** @param {string} name */
export function setTheme(name) {
  document.documentElement.dataset.theme = name;
  localStorage.setItem("hatstand-theme", name);
  redraw();
}
