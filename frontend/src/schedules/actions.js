// What can be done to a schedule. Each change comes back as a `schedules` event.

import { api } from "../api.js";
import { navigate, pathTo, pathUnder } from "../router.js";
import { state } from "../store.js";
import { confirm } from "../ui/dialog.js";
import { menuButton } from "../ui/menu.js";
import { toast } from "../ui/toast.js";
import { editSchedule } from "./form.js";
import { isFinished } from "./status.js";

/** @param {Schedule} job */
export async function runNow(job) {
  const { session_id } = await api.post(`/schedules/${job.id}/run`);
  if (state.route.rest[0] === job.id) return; // Its history is on show, and gains a row.
  const open = () => navigate(pathUnder(job.profile, "s", session_id));
  toast(`Started ${job.name}`, { action: { label: "Open", run: open } });
}

/** @param {Schedule} job */
export const togglePause = (job) => api.patch(`/schedules/${job.id}`, { paused: !job.paused });

/** @param {Schedule} job */
async function remove(job) {
  const text = "It will not run again. The sessions of its earlier runs stay.";
  if (!(await confirm({ title: `Delete ${job.name}?`, text, action: "Delete", danger: true })))
    return;
  await api.delete(`/schedules/${job.id}`);
  await navigate(pathTo("schedules"), { replace: true });
}

/** @param {Schedule} job */
export const scheduleMenu = (job) =>
  menuButton(`Actions for ${job.name}`, () => [
    { label: "Run now", icon: "zap", disabled: job.running, run: () => runNow(job) },
    !isFinished(job) && { ...pauseControl(job), run: () => togglePause(job) },
    { label: "Edit", icon: "pencil", run: () => editSchedule(job.timezone, job) },
    "divider",
    { label: "Delete", icon: "trash", danger: true, run: () => remove(job) },
  ]);

/** @param {Schedule} job */
export const pauseControl = ({ paused }) =>
  paused ? { label: "Resume", icon: "play" } : { label: "Pause", icon: "pause" };
