import { on } from "../../events.js";
import { remote } from "../../remote.js";
import { local } from "../../store.js";

/**
 * A `remote` below /tasks/<id> that is fetched again when that task changes.
 * @param {string} taskId
 * @param {string} path
 * @param {{sessionsToo?: boolean}} [options] Also when one of its sessions does.
 */
export function ofTask(taskId, path, { sessionsToo } = {}) {
  const source = remote(`/tasks/${encodeURIComponent(taskId)}${path}`);
  local(`following ${taskId} ${path}`, (ended) => {
    on("task", ({ task }) => task.id === taskId && source.reload(), ended);
    on("task_deleted", ({ id }) => id === taskId && source.reload(), ended);
    if (sessionsToo) on("session", ({ task_id }) => task_id === taskId && source.reload(), ended);
    return {};
  });
  return source;
}
