/** The session's one canvas, as the page sees it: it hands over phases and hears what was shown. */

import { clockOffset, clockResolution, sameRefresh } from "./frames.js";
import { Presenter, screenClock } from "./presenter.js";
import { imagesOf } from "./scene.js";

/**
 * @typedef {import("./presenter.js").Order} Order
 * @typedef {import("./presenter.js").Report} Report
 */

const PATCH_CSS_PX = 60;
const WORKER_PATIENCE_MS = 8000;

/** A line to a presenter, on this thread or in a worker. */
class Line {
  /** @type {{[type: string]: (report: any) => void}} */
  listeners = {};

  /** @param {"worker" | "main"} thread */
  constructor(thread) {
    this.thread = thread;
    /** @param {Report} report */
    const hear = (report) => this.listeners[report.type]?.(report);
    if (thread === "main") this.end = new Presenter(screenClock, hear);
    else {
      this.end = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
      this.end.onmessage = (event) => hear(event.data);
      this.end.onerror = () => hear({ type: "measured", interval: Number.NaN });
    }
  }

  /**
   * @param {Order} order
   * @param {Transferable[]} transfer
   */
  tell(order, transfer = []) {
    if (this.end instanceof Presenter) this.end.receive(order);
    else this.end.postMessage(order, transfer);
  }

  /**
   * @template {Report["type"]} Type
   * @param {Order} order
   * @param {Type} answer
   * @param {Transferable[]} [transfer]
   * @returns {Promise<Extract<Report, {type: Type}>>}
   */
  ask(order, answer, transfer) {
    return new Promise((resolve) => {
      this.listeners[answer] = resolve;
      this.tell(order, transfer);
    });
  }

  async interval() {
    return (await this.ask({ type: "measure" }, "measured")).interval;
  }

  close() {
    if (this.end instanceof Presenter) this.end.close();
    else this.end.terminate();
  }
}

/** The worker, if its frames are the screen's; otherwise the page's own thread. */
async function chooseLine() {
  const main = new Line("main");
  // A tab opened in the background has no frames to measure yet.
  await new Promise(requestAnimationFrame);
  // WebKit's workers get frames from a timer, which under load can match the screen's rate.
  const isWebKit = navigator.vendor.startsWith("Apple");
  if (isWebKit || !("transferControlToOffscreen" in HTMLCanvasElement.prototype)) {
    await main.interval();
    return main;
  }
  const worker = new Line("worker");
  // A busy moment can spoil one measurement.
  for (let tries = 0; tries < 3; tries++) {
    const measuring = worker.interval();
    const pageInterval = await main.interval();
    /** @type {Promise<number>} */
    const silence = new Promise((resolve) => setTimeout(resolve, WORKER_PATIENCE_MS, Number.NaN));
    const workerInterval = await Promise.race([measuring, silence]);
    if (Number.isNaN(workerInterval)) break;
    if (sameRefresh(workerInterval, pageInterval)) {
      main.close();
      return worker;
    }
  }
  worker.close();
  return main;
}

export class Stage {
  /** Added to the presenter's times to put them on the page's clock. */
  offset = 0;
  resolution = clockResolution(screenClock.now);

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Line} line
   */
  constructor(canvas, line) {
    this.canvas = canvas;
    this.line = line;
    const target = line.thread === "worker" ? canvas.transferControlToOffscreen() : canvas;
    line.tell({ type: "attach", canvas: target }, [target]);
  }

  /** @param {HTMLCanvasElement} canvas */
  static async open(canvas) {
    return new Stage(canvas, await chooseLine());
  }

  /**
   * Lay the canvas on whole device pixels. It is a centred square, which costs the compositor
   * less than the whole window, unless it has to reach the photodiode's corner.
   * @param {string} background
   * @param {boolean} photodiode
   */
  fit(background, photodiode) {
    const ratio = devicePixelRatio;
    const across = Math.floor(innerWidth * ratio);
    const down = Math.floor(innerHeight * ratio);
    const side = Math.min(across, down);
    const [width, height] = photodiode ? [across, down] : [side, side];
    Object.assign(this.canvas.style, {
      left: `${Math.floor((across - width) / 2) / ratio}px`,
      top: `${Math.floor((down - height) / 2) / ratio}px`,
      width: `${width / ratio}px`,
      height: `${height / ratio}px`,
    });
    const patch = photodiode ? Math.round(PATCH_CSS_PX * ratio) : 0;
    this.line.tell({ type: "surface", surface: { width, height, background, patch } });
  }

  /** Measure the offset between the two threads' clocks, which a sleeping laptop can shift. */
  async synchronise() {
    if (this.line.thread === "main") return;
    const trips = [];
    for (let trip = 0; trip < 30; trip++) {
      const sent = performance.now();
      const { time } = await this.line.ask({ type: "ping" }, "pong");
      trips.push({ sent, remote: time, received: performance.now() });
    }
    this.offset = clockOffset(trips);
  }

  /**
   * Show the phases in turn, until the last ends or `stop` is called. Their images are given
   * away, and closed afterwards. All times come back on the page's clock.
   * @param {import("./presenter.js").Phase[]} phases
   * @param {(name: string, time: number) => void} onOnset
   */
  async play(phases, onOnset) {
    this.line.listeners.onset = ({ name, time }) => onOnset(name, time + this.offset);
    const images = imagesOf(phases);
    const played = await this.line.ask({ type: "play", phases }, "played", images);
    for (const phase of played.phases) {
      phase.frame_time_ms += this.offset;
      phase.draw_time_ms += this.offset;
    }
    return played;
  }

  /** @param {"stop" | "abort"} type At the next frame, or at once. */
  end(type) {
    this.line.tell({ type });
  }
}
