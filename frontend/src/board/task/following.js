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

/**
 * For what is read from the task's folder, which a person may also change in another window.
 * @type {(taskId: string, path: string) => import("../../remote.js").Remote<any>}
 */
export function ofFiles(taskId, path) {
  const source = ofTask(taskId, path);
  local(`refocus ${taskId} ${path}`, (signal) => {
    addEventListener("focus", source.reload, { signal });
    return {};
  });
  // What could not be read again must not stay on show, with a Merge button.
  return source.error ? { ...source, data: undefined } : source;
}
