interface Timing {
  kind: "cron" | "interval" | "once";
  expr?: string | null;
  minutes?: number | null;
  run_at?: string | null;
}

interface Firing {
  id: number;
  fired_at: number;
  cause: "schedule" | "catch_up" | "manual";
  session_id: string | null;
  status: string;
  error: string | null;
}

interface Schedule {
  id: string;
  profile: string;
  name: string;
  prompt: string;
  timing: Timing;
  skills: string[];
  model: string | null;
  provider: string | null;
  workspace: string | null;
  paused: boolean;
  runs_left: number | null;
  timezone: string;
  description: string;
  next_times: number[];
  running: boolean;
  last: Firing | null;
}
