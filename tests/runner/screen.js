// A screen with any refresh rate, which notes what its canvas showed at each refresh.

import { Presenter } from "#runner/presenter.js";

export class Bitmap {
  width = 8;
  height = 8;
  closed = false;
  close() {
    this.closed = true;
  }
}

export const phase = (name, duration_ms, more = {}) => ({
  name,
  duration_ms,
  marks: [{ x: 0, y: 0, image: Object.assign(new Bitmap(), { name }) }],
  ...more,
});

export class Screen {
  time = 1000;
  /** How long after its frame's timestamp a turn of the loop runs. */
  lag = 0.3;
  /** How long the browser then takes to render each image, by its name. */
  rendering = {};
  #rendered = null;
  #spent = 0;
  /** The name of the image on the canvas at each refresh. */
  seen = [];
  reports = [];

  constructor(hz, { resolution = 0.005 } = {}) {
    this.hz = hz;
    this.coarse = (time) => Math.floor(time / resolution) * resolution;
    const clock = {
      now: () => this.coarse(this.time + this.lag + this.#spent),
      afterFrame: (callback) => {
        this.#rendered = callback;
      },
      requestFrame: (callback) => {
        this.callback = callback;
      },
    };
    this.presenter = new Presenter(clock, (report) => {
      this.reports.push(report);
      this.onReport?.(report);
    });
    const context = {
      canvas: {},
      fillRect: (_x, _y, width) => {
        if (width) this.image = null;
      },
      drawImage: (image) => {
        this.image = image.name;
      },
    };
    this.presenter.receive({ type: "attach", canvas: { getContext: () => context } });
    this.refresh(60);
  }

  refresh(times = 1, { dropped = false } = {}) {
    for (let count = 0; count < times; count++) {
      this.time += 1000 / this.hz;
      if (!dropped) this.callback(this.coarse(this.time));
      this.#spent = this.rendering[this.image] ?? 0;
      this.#rendered?.();
      [this.#rendered, this.#spent] = [null, 0];
      this.seen.push(this.image);
    }
  }

  /** Play to the end. `drops` are the refreshes, from 0, that the loop misses. */
  play(phases, drops = []) {
    this.seen = [];
    this.reports = [];
    this.presenter.receive({ type: "play", phases });
    for (let frame = 0; this.reports.at(-1)?.type !== "played"; frame++) {
      this.refresh(1, { dropped: drops.includes(frame) });
    }
    return this.reports.at(-1);
  }

  framesOf(name) {
    return this.seen.filter((seen) => seen === name).length;
  }

  /** This screen as a `Stage`, for a `Trial`. */
  get stage() {
    return {
      line: { thread: "main" },
      resolution: 0.005,
      offset: 0,
      end: (type) => this.presenter.receive({ type }),
      play: (phases, onOnset) =>
        new Promise((resolve) => {
          this.onReport = (report) =>
            report.type === "played" ? resolve(report) : onOnset(report.name, report.time);
          this.presenter.receive({ type: "play", phases });
        }),
    };
  }
}
