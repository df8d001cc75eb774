/** The blocks and trials of one page load. */

import { Ending } from "./ending.js";
import { accuracy, nextAttempt } from "./order.js";
import { imagesOf } from "./scene.js";
import { byId, element, pause } from "./screens.js";
import { Trial } from "./trial.js";

/**
 * @import {PastTrial, Plan, Size} from "./protocol.js"
 * @import {Images} from "./images.js"
 * @typedef {NonNullable<ReturnType<typeof nextAttempt>>} Attempt
 *
 * @typedef {object} Equipment
 * @property {import("./api.js").Api} api
 * @property {import("./outbox.js").Outbox} outbox
 * @property {import("./screens.js").Screens} screens
 * @property {import("./stage.js").Stage} stage
 * @property {import("./viewing.js").Viewing} viewing
 * @property {(progress: Node | null) => Promise<void>} greet Shows the run's first screen.
 * @property {AbortSignal} stopped
 */

export class Session {
  #seq = 0;
  /** @type {Promise<unknown>} */
  #blank = Promise.resolve();
  /** @type {Trial | null} */
  #trial = null;
  /** @type {Size} */
  #size = { method: "none", px_per_deg: 0, distance_cm: null, scale: 1 };

  /**
   * @param {{run: number, plan: Plan, history: PastTrial[]}} run Its history grows as trials run.
   * @param {import("./paradigm.js").Paradigm} paradigm
   * @param {Equipment} equipment
   */
  constructor({ run, plan, history }, paradigm, equipment) {
    this.run = run;
    this.plan = plan;
    this.history = history;
    this.equipment = equipment;
    this.task = paradigm.createTask(plan, equipment.screens, (response, time) =>
      this.#trial?.offer(response, time),
    );
    equipment.stopped.onabort = () => equipment.stage.end("abort");
    byId("stage").style.background = plan.settings.background;
  }

  /**
   * Record as spoiled the attempts that were seen, but whose records the server does not hold.
   * @param {{slot: number, attempt: number}[]} attempts
   */
  async writeOff(attempts) {
    const nothing = { response: null, rt_ms: null, shown: {}, timing: null, size: null };
    for (const { slot, attempt } of attempts) {
      const key = { run: this.run, seq: this.#seq++, slot, attempt };
      await this.equipment.outbox.add({ ...key, ...nothing, spoiled: ["refused"] });
      this.history.push({ ...key, spoiled: true, correct: null });
    }
  }

  /** Returns when no trial is left. */
  async runToEnd() {
    const { plan, history } = this;
    let next = nextAttempt(plan, history);
    for (let previous = -1; next; ) {
      const { block } = next;
      const images = await this.#openBlock(next, previous);
      while (next?.block === block) {
        await this.#attempt(next, images);
        next = nextAttempt(plan, history);
        if (!this.equipment.viewing.disturbed())
          this.#rest(next?.block === block ? next.trial : null);
        byId("progress").style.scale = `${next?.progress ?? 1} 1`;
      }
      await this.#blank;
      previous = block;
    }
  }

  /**
   * Instructions or a break, during which the block's images arrive.
   * @param {Attempt} first
   * @param {number} previous The block that this page ran last, or -1.
   */
  async #openBlock({ trial, block, progress }, previous) {
    const { api, screens, stage } = this.equipment;
    const { blocks } = this.plan;
    const bar = element("progress", { value: 0, ariaLabel: screens.text("loading.title") });
    const download = api.images(block, (fraction) => {
      if (Number.isFinite(fraction)) bar.value = fraction;
    });
    const loaded = download.catch(() => null);
    const done = element("progress", { value: progress, ariaLabel: screens.text("progress") });
    if (previous < 0) {
      await this.equipment.greet(this.history.length ? done : null);
      await this.#settle();
    } else {
      const score = accuracy([blocks[previous]], this.history);
      const practised = blocks[previous].phase === "practice" && score !== null;
      const values = {
        done: previous + 1,
        total: blocks.length,
        percent: Math.round(100 * (score ?? 0)),
      };
      await screens.show(practised ? "practice_break" : "break", { values, extras: [done] });
    }
    if (blocks[block].phase !== blocks[previous]?.phase)
      await this.task.instruct(blocks[block].phase);
    await this.#settle();
    screens.show("loading", { extras: [bar], buttons: [] });
    const images = await loaded;
    if (images?.files.length !== blocks[block].images) throw new Ending("missing_image");
    await stage.synchronise();
    screens.hide();
    this.#rest(trial);
    return images;
  }

  async #settle() {
    const { stage, viewing } = this.equipment;
    this.#size = await viewing.settle();
    stage.fit(this.plan.settings.background, viewing.study.display.photodiode);
  }

  /**
   * Start the blank between two trials.
   * @param {Attempt["trial"] | null} coming The trial after it, which may set its length.
   */
  #rest(coming) {
    this.#blank = pause(coming?.own?.intertrial_ms ?? this.plan.settings.intertrial_ms);
  }

  /** Returns when the blank is over, and the participant is ready or has been disturbed. */
  async #ready() {
    const { stopped, viewing } = this.equipment;
    await this.#blank;
    stopped.throwIfAborted();
    if (viewing.disturbed()) return;
    const disturbed = new Promise((resolve) => {
      viewing.onDisturbed = () => resolve(null);
    });
    await Promise.race([this.task.ready?.(), disturbed]);
  }

  /**
   * The next trial, once conditions are right. Its images are resampled during the wait for it.
   * @param {Attempt} next
   * @param {Images} images
   */
  async #prepare({ trial, attempt }, images) {
    const { screens, stage, stopped, viewing } = this.equipment;
    for (;;) {
      stopped.throwIfAborted();
      if (viewing.disturbed()) {
        await screens.show("paused");
        await this.#settle();
        await stage.synchronise();
        screens.hide();
        this.#rest(trial);
        continue;
      }
      const pxPerDeg = this.#size.px_per_deg * this.#size.scale;
      const preparing = this.task.prepare(trial, attempt, images, pxPerDeg);
      const [prepared] = await Promise.all([preparing, this.#ready()]);
      if (!viewing.disturbed()) return prepared;
      for (const image of imagesOf(prepared.phases)) image.close();
    }
  }

  /**
   * @param {Attempt} next
   * @param {Images} images
   */
  async #attempt(next, images) {
    const { trial, attempt, block } = next;
    const { outbox, screens, stopped } = this.equipment;
    const { feedback_ms } = this.plan.settings;
    const prepared = await this.#prepare(next, images);
    stopped.throwIfAborted();
    const size = this.#size;
    const key = { run: this.run, seq: this.#seq++, slot: trial.slot, attempt };
    const begun = { ...key, shown: prepared.shown, size, response: null, rt_ms: null };
    const reserved = { ...begun, spoiled: ["interrupted"], timing: null };
    await outbox.reserve(reserved);
    stopped.throwIfAborted();
    const outcome = await this.#present(prepared.phases);
    stopped.throwIfAborted();
    if (!outcome) {
      this.#seq--;
      return outbox.cancel(reserved);
    }
    await outbox.add({ ...begun, ...outcome });

    const correct = prepared.answer === null ? null : outcome.response === prepared.answer;
    this.history.push({ ...key, spoiled: outcome.spoiled.length > 0, correct });
    if (this.equipment.viewing.disturbed()) return;
    if (this.plan.blocks[block].phase === "practice") {
      const wrong = outcome.response ? prepared.correction : screens.text("feedback.slow");
      const words = correct ? screens.text("feedback.right") : wrong;
      if (words) await screens.feedback(words, correct ? "right" : "wrong", feedback_ms);
    }
  }

  /** @param {import("./presenter.js").Phase[]} phases */
  async #present(phases) {
    const { stage, viewing } = this.equipment;
    this.#trial = new Trial(stage, phases);
    viewing.onDisturbed = () => stage.end("abort");
    const running = this.#trial.run(viewing.disturbances, (name) => {
      document.body.dataset.phase = name;
    });
    if (viewing.disturbed()) stage.end("abort");
    const outcome = await running;
    delete document.body.dataset.phase;
    this.#trial = null;
    return outcome;
  }
}
