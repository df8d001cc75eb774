// The server's messages, as `popout.sessions.protocol` and `popout.paradigms.records` define them.

export type Status =
  "active" | "full" | "waiting" | "complete" | "screened_out" | "unsuitable" | "withdrawn";
export type BlockPhase = "practice" | "baseline" | "main";

export interface Display {
  calibration: "card_and_blind_spot" | "card" | "known_screen" | "none";
  screen_width_cm: number | null;
  distance_cm: number;
  min_scale: number;
  min_distance_cm: number;
  fullscreen: boolean;
  photodiode: boolean;
}

export interface Question {
  name: string;
  prompt: string;
  kind: "text" | "number" | "choice";
  choices: string[];
  minimum: number | null;
  maximum: number | null;
  required: boolean;
}

export interface Study {
  code: string;
  title: string;
  paradigm: string;
  state: "open" | "not_open" | "full";
  entry: "open" | "single_use" | "laboratory" | "prolific" | "sona";
  minutes: number;
  visits: { count: number; gap_hours: number };
  recruiter_url: string | null;
  consent: { version: string; text: string };
  questions: Question[];
  debrief: string;
  texts: Record<string, string>;
  display: Display;
  extent_deg: number;
  needs_keyboard: boolean;
}

export interface Arrival {
  key: string | null;
  params: Record<string, string>;
  laboratory_id?: string;
  client_key?: string;
}

export interface Exit {
  code: string | null;
  url: string | null;
  next_visit_at?: string;
}

export interface Standing {
  participant: string;
  status: Status;
  preview: boolean;
  entry: Study["entry"] | null;
  may_withdraw: boolean;
  exit: Exit | null;
}

/** Each paradigm adds its own fields to the settings and to the trials. */
export interface Plan<Settings = object, Trial = object> {
  seed: number;
  settings: Settings & { background: string; intertrial_ms: number; feedback_ms: number };
  max_attempts: number;
  practice_criterion: number;
  blocks: {
    phase: BlockPhase;
    images: number;
    trials: (Trial & { slot: number; own?: { intertrial_ms?: number } })[];
  }[];
}

export interface PastTrial {
  run: number;
  seq: number;
  slot: number;
  attempt: number;
  spoiled: boolean;
  correct: boolean | null;
}

export interface Run {
  run: number;
  status: Status;
  plan: Plan | null;
  history: PastTrial[];
  refused: { slot: number; attempt: number }[];
  exit: Exit | null;
}

export interface Size {
  method: string;
  px_per_deg: number;
  distance_cm: number | null;
  scale: number;
}

export interface Timing {
  phases: {
    name: string;
    intended_ms: number;
    duration_ms: number;
    frames: number;
    frame_time_ms: number;
    draw_time_ms: number;
  }[];
  dropped_frames: number;
  refresh_hz: number;
  renderer: "worker" | "main";
  clock_resolution_ms: number;
  clock_offset_ms: number;
  lost_focus: boolean;
  left_fullscreen: boolean;
}

export interface TrialRecord {
  run: number;
  seq: number;
  slot: number;
  attempt: number;
  response: string | null;
  rt_ms: number | null;
  spoiled: string[];
  shown: object;
  timing: Timing | null;
  size: Size | null;
}

export interface Receipt {
  newest_run: number;
  status: Status;
}

export interface Closed {
  status: Status;
  missing: number;
  exit: Exit | null;
}
