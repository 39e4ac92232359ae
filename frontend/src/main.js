import { render } from "lit-html";
import "./inbox/alerts.js";
import { openLocation } from "./router.js";
import { appView, tabTitle } from "./shell/app.js";
import { drawWith, profileNamed, state, update } from "./store.js";

const phoneWidth = matchMedia("(max-width: 760px)");
phoneWidth.addEventListener("change", () => update({ phone: phoneWidth.matches }));
update({ phone: phoneWidth.matches });

drawWith(() => {
  render(appView(), document.body);
  const title = tabTitle();
  if (document.title !== title) document.title = title;
  const hue = profileNamed(state.profile)?.hue;
  if (hue !== undefined) document.documentElement.style.setProperty("--hue", String(hue));
});

openLocation();
