/** One trial: show its phases, take the answer, and judge whether the timing held. */

/** @import {Phase, PhaseLog} from "./presenter.js" */

/** An onset drawn later than this, two frames at 60 Hz, makes the RT unreliable. */
const LATE_ONSET_MS = 34;
/** Below this, the lateness of a draw is within the noise of a browser's clock and scheduler. */
const LEAST_LATENESS_MS = 8;
/** The compositor needs the rest of the interval, so a later frame often waits for the next. */
const IN_TIME = 0.75;

/**
 * Whether dropped frames changed what was measured. A frame lost during fixation, or while a
 * still image stays up, changes nothing; one lost at the edge of an exact phase does.
 * @param {Phase[]} phases
 * @param {PhaseLog[]} log
 * @param {number} interval
 */
export function mistimed(phases, log, interval) {
  const lateness = log.map((phase) => phase.draw_time_ms - phase.frame_time_ms);
  const frame = Math.max(interval, LEAST_LATENESS_MS);
  const deadline = Math.max(IN_TIME * interval, LEAST_LATENESS_MS);
  const missed = lateness.map((ms) => Math.max(0, Math.ceil((ms - deadline) / frame)));
  return log.some(({ frames, planned_frames }, at) => {
    if (phases[at].stimulus && lateness[at] > LATE_ONSET_MS) return true;
    if (!phases[at].exact || at + 1 === log.length) return false;
    // A computer that is steadily slow delays both edges alike.
    const uneven = Math.abs(lateness[at] - lateness[at + 1]) > frame / 4;
    return frames !== planned_frames || (uneven && missed[at] !== missed[at + 1]);
  });
}

/** @param {number} ms */
const microseconds = (ms) => Math.round(ms * 1000) / 1000;

export class Trial {
  /** @type {{response: string, time: number}[]} */
  #answers = [];
  #opens = Infinity;

  /**
   * @param {import("./stage.js").Stage} stage
   * @param {Phase[]} phases
   */
  constructor(stage, phases) {
    this.stage = stage;
    this.phases = phases.filter((phase) => phase.duration_ms > 0);
    // With none marked, the index of -1 leaves the last.
    this.open = this.phases.slice(this.phases.findIndex((phase) => phase.opens));
  }

  /**
   * Answers are judged by their timestamps, since a busy page can hear of a key before it hears of
   * the onset that came first.
   * @param {string} response
   * @param {number} time
   */
  offer(response, time) {
    this.#answers.push({ response, time });
    if (this.#answer()) this.stage.end("stop");
  }

  #answer() {
    const closes = this.open.reduce((time, phase) => time + phase.duration_ms, this.#opens);
    return this.#answers.find(({ time }) => time >= this.#opens && time <= closes);
  }

  /**
   * Null if the trial was stopped before its stimulus was drawn, and so has used up nothing.
   * @param {Set<string>} disturbances Filled in while the trial runs.
   * @param {(phase: string) => void} onPhase
   */
  async run(disturbances, onPhase) {
    const { stage, phases } = this;
    const { phases: log, interval } = await stage.play(phases, (name, time) => {
      onPhase(name);
      if (name !== this.open[0].name) return;
      this.#opens = time;
      if (this.#answer()) stage.end("stop");
    });
    const answer = this.#answer();
    const onset = log[phases.findIndex((phase) => phase.stimulus)];
    if (!onset) return null;
    /** @type {import("./protocol.js").Timing} */
    const timing = {
      phases: log.map((phase, at) => ({
        name: phase.name,
        intended_ms: phases[at].duration_ms,
        duration_ms: microseconds(phase.duration_ms),
        frames: phase.frames,
        frame_time_ms: microseconds(phase.frame_time_ms),
        draw_time_ms: microseconds(phase.draw_time_ms),
      })),
      dropped_frames: log.reduce((sum, phase) => sum + phase.dropped_frames, 0),
      refresh_hz: Math.round(100_000 / interval) / 100,
      renderer: stage.line.thread,
      clock_resolution_ms: microseconds(stage.resolution),
      clock_offset_ms: microseconds(stage.offset),
      lost_focus: disturbances.has("lost_focus"),
      left_fullscreen: disturbances.has("left_fullscreen"),
    };
    return {
      response: answer?.response ?? null,
      rt_ms: answer ? microseconds(answer.time - onset.frame_time_ms) : null,
      spoiled: [...disturbances, ...(mistimed(phases, log, interval) ? ["dropped_frames"] : [])],
      timing,
    };
  }
}
