import { render } from "lit-html";
import { askWith } from "./api.js";
import { FIRST_PAINT_MS } from "./events.js";
import { keepFocus } from "./focus.js";
import { letBackCloseDrawers, openLocation } from "./router.js";
import { appView, tabTitle } from "./shell/app.js";
import { drawWith, profileNamed, state, update } from "./store.js";
import { deferred, loadDeferred } from "./ui/lazy.js";

const phoneWidth = matchMedia("(max-width: 760px)");
phoneWidth.addEventListener("change", () => update({ phone: phoneWidth.matches }));
update({ phone: phoneWidth.matches });

drawWith(() => {
  render(appView(), document.body);
  keepFocus();
  letBackCloseDrawers();
  const title = tabTitle();
  if (document.title !== title) document.title = title;
  const hue = profileNamed(state.profile)?.hue;
  if (hue !== undefined) document.documentElement.style.setProperty("--hue", String(hue));
});

askWith(async (question, text) => (await import("./profiles/questions.js")).ask(question, text));
deferred(() => import("./inbox/alerts.js"));

function afterFirstPaint() {
  update({ isPainted: true });
  loadDeferred();
}

// A timer rather than an animation frame, which a tab opened in the background never gets.
openLocation().then(() => setTimeout(afterFirstPaint, FIRST_PAINT_MS));
