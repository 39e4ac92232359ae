import { page } from "../ui/layout.js";

export const newSessionPage = () => page({ title: "New session" }, "");
