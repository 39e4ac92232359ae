import { pathTo } from "../router.js";
import { button } from "../ui/button.js";
import { page } from "../ui/layout.js";
import { emptyState } from "../ui/states.js";

export const view = () =>
  page(
    { title: "Not found" },
    emptyState({
      icon: "circle-question-mark",
      text: "There is no page at this address.",
      action: button({ label: "Start a session", href: pathTo() }),
    }),
  );
