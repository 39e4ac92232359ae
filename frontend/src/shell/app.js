import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { state, update } from "../store.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";
import { toastStack } from "../ui/toast.js";
import { currentPage } from "./pages.js";
import {
  inboxButton,
  newSessionButton,
  profileSwitcher,
  searchButton,
  sidebar,
} from "./sidebar.js";

const entrance = lazy(() => import("./entrance.js"));

// Safari lays an on-screen keyboard over the page, where other browsers shrink the page.
visualViewport?.addEventListener("resize", function () {
  const root = document.documentElement;
  const covered = Math.max(0, Math.round(root.clientHeight - this.height * this.scale));
  root.style.setProperty("--keyboard", `${covered}px`);
  if (this.scale === 1) scrollTo(0, 0); // It has pushed the page up, to show the field.
});

function openSidebar() {
  update({ sidebarOpen: true });
  queueMicrotask(() => document.getElementById("sidebar")?.focus());
}

const phoneBar = () =>
  html`<header class="phone-bar" ?inert=${state.sidebarOpen}>
    ${button({ label: "Menu", icon: "menu", iconOnly: true, testid: "menu", onClick: openSidebar })}
    ${profileSwitcher()}
    <span class="grow"></span>
    ${state.inboxCount ? inboxButton() : nothing} ${searchButton()} ${newSessionButton()}
  </header>`;

const connectionLost = () =>
  html`<div class="connection-lost" role="alert">
    ${icon("wifi-off")} Lost the connection to Hatstand. Reconnecting… What you type is kept.
  </div>`;

const shell = () =>
  html`<div class="shell">
    ${state.phone ? phoneBar() : nothing} ${sidebar()}
    <main id="main" tabindex="-1" ?inert=${state.phone && state.sidebarOpen}>
      ${state.connected ? nothing : connectionLost()} ${currentPage(state.route)}
    </main>
  </div>`;

function phaseView() {
  if (state.phase === "loading") return html`<div class="shell starting"><main></main></div>`;
  return state.phase === "ready" ? shell() : entrance(({ view }) => view());
}

const overlayStack = () =>
  repeat(
    state.overlays,
    (overlay) => overlay,
    ({ view }) => view(),
  );

export function appView() {
  state.heading = "";
  return [phaseView(), state.phase === "ready" ? overlayStack() : nothing, toastStack()];
}

export function tabTitle() {
  if (state.phase !== "ready") return "Hatstand";
  const title = [state.heading, state.profile, "Hatstand"].filter(Boolean).join(" · ");
  return state.inboxCount ? `(${state.inboxCount}) ${title}` : title;
}
