// Workflows and tasks, as the API sends them.

interface ProfileReference {
  agent_name: string;
  model?: string;
  mode?: string;
  config_options?: Record<string, string>;
}

interface StepAction {
  type: string;
  config?: Record<string, any>;
}

interface Assignable {
  name: string;
  prompt: string;
  profile: string | null;
  agent_profile: ProfileReference | null;
}

interface Step extends Assignable {
  id: string;
  position: number;
  color: string;
  events: Record<string, StepAction[]>;
  is_start_step: boolean;
  allow_manual_move: boolean;
  auto_archive_after_hours: number;
  auto_advance_requires_signal: boolean;
  cancel_triggers_turn_complete: boolean;
  wip_limit: number;
  pull_from_step_position: number | null;
  profile_session_start_policy: "reuse" | "new";
  profile_session_end_policy: "complete" | "park";
  complete_task_on_enter: boolean;
  session_target: { kind: "initial" | "step"; step_position?: number } | null;
}

interface WorkflowRole {
  workflow_id: string;
  agent_name: string;
  reference: ProfileReference;
  profile: string | null;
  locations: string[];
}

interface Unsupported {
  kind: string;
  name: string;
  location: string;
}

interface Workflow extends Assignable {
  id: string;
  description: string;
  steps: Step[];
  loop_cap: number;
  source_id: string | null;
  source_path: string | null;
  revision: number;
  roles: WorkflowRole[];
  unsupported: Unsupported[];
  warnings: string[];
}

interface Card {
  id: string;
  number: number;
  workflow_id: string;
  step_id: string;
  position: number;
  title: string;
  profile: string;
  primary_session_id: string | null;
  state: string | null;
  run_status: string | null;
  queued: boolean;
  hold: {
    kind: "gate" | "loop_cap" | "unbound" | "failure";
    message: string;
    step_id: string | null;
    run_id: string | null;
  } | null;
  cost: number;
  tokens: number;
  branch: string | null;
  completed: boolean;
  archived_at: number | null;
  revision: number;
  updated_at: number;
}

interface Task extends Card {
  description: string;
  repository: string | null;
  base_branch: string | null;
  workspace: string;
  worktree: string | null;
  note: string;
  created_at: number;
}

interface TaskSession extends Session {
  primary: boolean;
}

interface BoardColumn {
  step_id: string;
  tasks: Card[];
  next_cursor: string | null;
  /** The position of the last card fetched. Those beyond it arrive with a later page. */
  edge: number;
}
