/** The frame loop. It runs in the worker, or on the page where a worker cannot keep time. */

import { framesFor, refreshInterval } from "./frames.js";
import { imagesOf, paint } from "./scene.js";

/**
 * @typedef {object} Clock
 * @property {() => number} now
 * @property {(callback: (time: number) => void) => unknown} requestFrame
 * @property {(callback: () => void) => void} afterFrame Once the browser has rendered this frame.
 *
 * A scene and how long it stays. An `exact` phase spoils its trial if it is a frame out.
 * @typedef {import("./scene.js").Scene
 *   & {name: string, duration_ms: number, exact?: boolean, opens?: boolean}} Phase
 *
 * @typedef {object} PhaseLog
 * @property {string} name
 * @property {number} planned_frames
 * @property {number} frames Refreshes from this phase's onset to the next one's.
 * @property {number} duration_ms
 * @property {number} dropped_frames Refreshes that passed without a turn of the loop.
 * @property {number} frame_time_ms The timestamp of the frame that drew the phase.
 * @property {number} draw_time_ms When the browser had rendered that frame.
 *
 * @typedef {{type: "attach", canvas: OffscreenCanvas | HTMLCanvasElement}
 *   | {type: "surface", surface: import("./scene.js").Surface}
 *   | {type: "play", phases: Phase[]} | {type: "stop" | "abort" | "measure" | "ping"}} Order
 * @typedef {{type: "onset", name: string, time: number}
 *   | {type: "played", phases: PhaseLog[], interval: number}
 *   | {type: "measured", interval: number} | {type: "pong", time: number}} Report
 */

const BLANK = { marks: [] };
const GAPS_KEPT = 40;

/** @type {Clock} */
export const screenClock = {
  now: () => performance.now(),
  requestFrame: (callback) => requestAnimationFrame(callback),
  afterFrame(callback) {
    // A canvas only notes its orders. They are carried out after the frame's callback has
    // returned, and before any message is heard.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      callback();
      port1.close();
    };
    port2.postMessage(null);
  },
};

export class Presenter {
  /** @type {import("./scene.js").Context | null} */
  #context = null;
  #surface = { width: 1, height: 1, background: "#000", patch: 0 };
  /** @type {number[]} */
  #gaps = [];
  #lastFrame = Number.NaN;
  #measuring = false;
  #closed = false;
  /** @type {{phases: Phase[], log: PhaseLog[], interval: number, turns: number} | null} */
  #trial = null;
  #stopping = false;

  /**
   * The loop never rests, so that the refresh interval is always that of the present screen.
   * @param {Clock} clock
   * @param {(report: Report) => void} report
   */
  constructor(clock, report) {
    this.clock = clock;
    this.report = report;
    clock.requestFrame(this.#turn);
  }

  /** @param {Order} order */
  receive(order) {
    if (order.type === "ping") this.report({ type: "pong", time: this.clock.now() });
    else if (order.type === "attach") {
      this.#context = /** @type {OffscreenCanvas} */ (order.canvas).getContext("2d");
    } else if (order.type === "surface") {
      this.#surface = order.surface;
      const { width, height } = order.surface;
      if (this.#context) Object.assign(this.#context.canvas, { width, height });
      this.#paint(BLANK);
    } else if (order.type === "measure") {
      this.#gaps = [];
      this.#measuring = true;
    } else if (order.type === "play") {
      const interval = refreshInterval(this.#gaps);
      this.#trial = { phases: order.phases, log: [], interval, turns: 0 };
      this.#stopping = false;
    } else if (order.type === "stop") this.#stopping = true;
    // A hidden page gets no frames, so an abort cannot wait for one.
    else this.#advance(this.clock.now(), true);
  }

  close() {
    this.#closed = true;
  }

  /** @param {number} time */
  #turn = (time) => {
    if (this.#closed) return;
    this.clock.requestFrame(this.#turn);
    if (time > this.#lastFrame) this.#gaps.push(time - this.#lastFrame);
    if (this.#gaps.length > GAPS_KEPT) this.#gaps.shift();
    this.#lastFrame = time;
    if (this.#measuring && this.#gaps.length === GAPS_KEPT) {
      this.#measuring = false;
      this.report({ type: "measured", interval: refreshInterval(this.#gaps) });
    }
    this.#advance(time, this.#stopping);
  };

  /**
   * Frames are counted by their timestamps, not by turns of the loop. A turn missed in the middle
   * of a phase then changes nothing on the screen, and the phase still ends on time.
   * @param {number} time
   * @param {boolean} stop
   */
  #advance(time, stop) {
    const trial = this.#trial;
    if (!trial) return;
    const { phases, log, interval } = trial;
    const current = log.at(-1);
    if (current) {
      trial.turns++;
      current.duration_ms = Math.max(0, time - current.frame_time_ms);
      current.frames = Math.round(current.duration_ms / interval);
      current.dropped_frames = Math.max(0, current.frames - trial.turns);
      if (current.frames < current.planned_frames && !stop) return;
    }
    const next = stop ? undefined : phases[log.length];
    this.#paint(next ?? BLANK);
    if (!next) {
      this.#trial = null;
      for (const image of imagesOf(phases)) image.close();
      this.report({ type: "played", phases: log, interval });
      return;
    }
    trial.turns = 0;
    const entry = {
      name: next.name,
      planned_frames: framesFor(next.duration_ms, interval),
      frames: 0,
      duration_ms: 0,
      dropped_frames: 0,
      frame_time_ms: time,
      draw_time_ms: this.clock.now(),
    };
    log.push(entry);
    this.clock.afterFrame(() => {
      // A report that has gone out must not change.
      if (this.#trial === trial) entry.draw_time_ms = this.clock.now();
    });
    this.report({ type: "onset", name: next.name, time });
  }

  /** @param {import("./scene.js").Scene} scene */
  #paint(scene) {
    if (this.#context) paint(this.#context, this.#surface, scene);
  }
}
