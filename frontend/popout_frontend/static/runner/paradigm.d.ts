// What a module in paradigms/ exports. The page loads it by the paradigm's name.

import type { Images } from "./images.js";
import type { Phase } from "./presenter.js";
import type { BlockPhase, Plan } from "./protocol.js";
import type { Screens } from "./screens.js";

export interface Paradigm {
  needsKeyboard: boolean;
  /** `onAnswer` may be called at any time, with the event's own timestamp. */
  createTask(plan: Plan, screens: Screens, onAnswer: OnAnswer): Task;
}

export type OnAnswer = (response: string, time: number) => void;

export interface Task<Trial = object> {
  /** Explains a part of the session, and returns when the participant wants to begin. */
  instruct(phase: BlockPhase): Promise<unknown>;
  /** Returns when the participant is ready for a trial. */
  ready?(): Promise<unknown>;
  /** Decodes the trial's images and lays it out, during the blank before it and `ready`. */
  prepare(trial: Trial, attempt: number, images: Images, pxPerDeg: number): Promise<Prepared>;
}

/** A screen of instructions, by the names of its texts: `name.title`, `text`, and then `more`. */
export interface Wording {
  name: string;
  text?: string;
  more: string[];
  values?: Record<string, number>;
}

export interface Prepared {
  /** RT runs from the phase marked `stimulus`. Answers count from the one that `opens`, or the last. */
  phases: Phase[];
  /** Where things were drawn, to be stored with the trial. */
  shown: object;
  /** The right response, where the plan tells it. */
  answer: string | null;
  /** What to say after a wrong answer in practice. None where there is no right answer. */
  correction?: string;
}
