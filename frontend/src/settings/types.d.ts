/** Settings being edited, each named by its path in a PATCH, such as "budget.daily_usd". */
interface SettingsForm {
  value(name: string): any;
  set(name: string, value: unknown): void;
  errorOf(name: string): string | null | undefined;
  touched(name: string): boolean;
}

interface KeyStatus {
  set: boolean;
  source: string | null;
  variable: string | null;
}

interface EndpointOverview {
  provider: string;
  label: string;
  base_url: string | null;
  api_mode: string | null;
  key: KeyStatus;
  problem: string | null;
}

interface ProfileOverview {
  folder: string;
  settings: Record<string, any>;
  endpoints: EndpointOverview[];
  variables: string[];
  toolsets: string[];
  timezone: string;
  terminal_backend: string;
  warnings: string[];
}

interface KnownProvider {
  id: string;
  label: string;
  base_url: string | null;
  needs_key: boolean;
  key_in_shell: string | null;
}

interface Trial {
  ok: boolean;
  models: string[];
  problem: string | null;
  problem_field: string | null;
}

interface Skill {
  id: string;
  name: string;
  description: string;
  problem: string | null;
}
