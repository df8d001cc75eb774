/** Keeps the viewing conditions: focus, full screen, and a calibration that still holds. */

import { measureCard, measureDistance } from "./calibration.js";
import { Ending } from "./ending.js";
import { fit, pxPerDeg } from "./geometry.js";
import { pause } from "./screens.js";

/** @import {Calibration} from "./geometry.js" */

const CSS_PX_PER_CM = 96 / 2.54;
const CALIBRATION_KEEPS_MS = 2 * 3600 * 1000;

/** Changes with the zoom, and when the window moves to another monitor. */
function screenAndZoom() {
  const sides = [screen.width, screen.height].sort((a, b) => a - b);
  return [...sides, devicePixelRatio, visualViewport?.scale.toFixed(2)].join();
}

const layout = () => [innerWidth, innerHeight, screenAndZoom()].join();
const roomPx = () => Math.floor(Math.min(innerWidth, innerHeight) * devicePixelRatio);

async function enterFullscreen() {
  if (document.fullscreenElement) return;
  // Where it is not allowed, as in a frame, the window has to do.
  await document.documentElement.requestFullscreen?.().catch(() => {});
  // Some systems animate the change.
  for (let before = ""; before !== layout(); await pause(250)) before = layout();
}

export class Viewing {
  /** @type {Set<string>} What has happened since conditions were last put right. */
  disturbances = new Set();
  onDisturbed = () => {};
  #layout = "";

  /**
   * @param {import("./protocol.js").Study} study
   * @param {import("./screens.js").Screens} screens
   * @param {import("./store.js").Store} store
   */
  constructor(study, screens, store) {
    this.study = study;
    this.screens = screens;
    this.store = store;
    const saved = store.visitor.calibration;
    this.calibration = saved && Date.now() - saved.time < CALIBRATION_KEEPS_MS ? saved : null;
    addEventListener("blur", () => this.#disturb("lost_focus"));
    addEventListener("visibilitychange", () => document.hidden && this.#disturb("lost_focus"));
    addEventListener("fullscreenchange", () => {
      if (!document.fullscreenElement) this.#disturb("left_fullscreen");
    });
    addEventListener("resize", () => this.disturbed());
    addEventListener("keydown", ({ code }) => code === "Escape" && this.#disturb("paused"));
  }

  /** @param {string} reason */
  #disturb(reason) {
    this.disturbances.add(reason);
    this.onDisturbed();
  }

  /** Looks afresh, because a change of zoom or monitor need not fire any event. */
  disturbed() {
    if (layout() !== this.#layout) this.#disturb("resized");
    if (document.querySelector("dialog[open]")) this.#disturb("paused");
    return this.disturbances.size > 0;
  }

  /**
   * Put conditions right, asking the participant as little as possible. Call it straight after a
   * click or a key press, without which browsers refuse full screen.
   * @returns {Promise<import("./protocol.js").Size>}
   */
  async settle() {
    const { display, extent_deg } = this.study;
    const byHand = display.calibration.startsWith("card");
    for (;;) {
      // Only in full screen does a zoomed page know how many pixels the screen has.
      if (display.fullscreen || display.calibration === "known_screen") await enterFullscreen();
      if (this.calibration?.screen !== screenAndZoom() || display.calibration === "known_screen") {
        if (this.calibration && byHand) await this.screens.show("zoomed");
        await this.#calibrate();
      }
      const { calibration } = this;
      if (calibration?.screen !== screenAndZoom()) continue;
      const { scale, fits, nearerCm } = fit(calibration, extent_deg, roomPx(), display);
      if (!fits) {
        await this.#makeRoom(calibration, nearerCm);
        continue;
      }
      this.#layout = layout();
      this.disturbances.clear();
      const { method, distanceCm } = calibration;
      return {
        method,
        px_per_deg: pxPerDeg(calibration),
        distance_cm: method === "none" ? null : distanceCm,
        scale,
      };
    }
  }

  async #calibrate() {
    const { calibration: method, distance_cm, screen_width_cm } = this.study.display;
    let pxPerCm = CSS_PX_PER_CM * devicePixelRatio;
    if (method === "known_screen") {
      const widthPx = (document.fullscreenElement ? innerWidth : screen.width) * devicePixelRatio;
      pxPerCm = widthPx / Number(screen_width_cm);
    } else if (method !== "none") pxPerCm = await measureCard(this.screens);
    const measured = { pxPerCm, screen: screenAndZoom(), time: Date.now() };
    if (method === "card") await this.screens.show("sit", { values: { cm: distance_cm } });
    await this.#takeDistance(measured, distance_cm);
  }

  /**
   * @param {Omit<Calibration, "distanceCm" | "method">} measured
   * @param {number} assumedCm
   */
  async #takeDistance(measured, assumedCm) {
    const method = this.study.display.calibration;
    const distance =
      method === "card_and_blind_spot"
        ? await measureDistance(this.screens, measured.pxPerCm)
        : { distanceCm: assumedCm, method };
    this.calibration = { ...measured, ...distance };
    await this.store.remember({ calibration: this.calibration });
  }

  /**
   * @param {Calibration} calibration
   * @param {number | null} nearerCm
   */
  async #makeRoom(calibration, nearerCm) {
    // A laboratory's chin rest does not move.
    if (nearerCm && calibration.method !== "known_screen") {
      await this.screens.show("nearer", { values: { cm: nearerCm } });
      return this.#takeDistance(calibration, nearerCm);
    }
    const choice = await this.screens.show("too_small", { buttons: ["again", "leave"] });
    if (choice === "leave") throw new Ending("unsuitable");
    this.calibration = null;
  }
}

/**
 * Whether a session could run here at all, as far as can be told before consent.
 * @param {import("./protocol.js").Study} study
 * @param {boolean} needsKeyboard
 */
export function suitable({ display, extent_deg }, needsKeyboard) {
  const touchOnly = matchMedia("(pointer: coarse) and (not (any-pointer: fine))").matches;
  const shorterSide = Math.min(screen.width, screen.height);
  if ((needsKeyboard && touchOnly) || shorterSide < 500) return false;
  if (display.calibration === "known_screen") {
    const pxPerCm = screen.width / Number(display.screen_width_cm);
    if (!fit({ pxPerCm, distanceCm: display.distance_cm }, extent_deg, shorterSide, display).fits) {
      return false;
    }
  }
  return "DecompressionStream" in window && CSS.supports("width: 1cqw");
}
