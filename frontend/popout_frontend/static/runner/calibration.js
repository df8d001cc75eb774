/** The screens that measure the size of a pixel and the distance of the eyes. */

import { blindSpotDistance, CARD_CM } from "./geometry.js";
import { isPress } from "./keys.js";
import { element } from "./screens.js";

/** @import {Screens} from "./screens.js" */

const READINGS = 5;
const DOT_CM_PER_S = 3;

/**
 * Device pixels in a centimetre, from an outline that is matched to a bank card.
 * @param {Screens} screens
 */
export async function measureCard(screens) {
  const card = element("div", { className: "card" });
  const slider = element("input", { type: "range", min: "150", max: "900", value: "330" });
  slider.oninput = () => {
    card.style.width = `${slider.value}px`;
    card.style.height = `${(slider.valueAsNumber * CARD_CM.height) / CARD_CM.width}px`;
  };
  slider.dispatchEvent(new Event("input"));
  const label = element("label", {}, screens.text("card.slider"), slider);
  const extras = [label, card];
  // An untouched slider is more likely a skipped step than a perfect match.
  slider.setCustomValidity(screens.text("card.untouched"));
  slider.onchange = () => slider.setCustomValidity("");
  await screens.show("card", { extras });
  return (slider.valueAsNumber * devicePixelRatio) / CARD_CM.width;
}

/**
 * A dot glides away from a square until it vanishes into the left eye's blind spot.
 * @param {Screens} screens
 * @param {number} pxPerCm
 * @returns {Promise<number[] | null>} Its distances from the square, or null for the ruler.
 */
async function blindSpotReadings(screens, pxPerCm) {
  const dot = element("i");
  const track = element("div", { className: "track" }, dot, element("b"));
  const count = element("p", { className: "count", role: "status" });
  const cssPxPerCm = pxPerCm / devicePixelRatio;
  /** @type {number[]} */
  const offsetsCm = [];
  const listening = new AbortController();
  /** @type {Animation | undefined} */
  let glide;
  const done = new Promise((resolve) => {
    const press = () => {
      if (glide) {
        const movedPx = -new DOMMatrix(getComputedStyle(dot).transform).e;
        offsetsCm.push(movedPx / cssPxPerCm);
        glide.cancel();
      }
      if (offsetsCm.length === READINGS) return resolve(offsetsCm);
      count.textContent = screens.text("blind_spot.count", {
        number: offsetsCm.length + 1,
        total: READINGS,
      });
      const lengthPx = dot.offsetLeft;
      glide = dot.animate([{ transform: "none" }, { transform: `translateX(${-lengthPx}px)` }], {
        duration: (1000 * lengthPx) / cssPxPerCm / DOT_CM_PER_S,
        iterations: Infinity,
      });
    };
    addEventListener("keydown", (event) => isPress(event, ["Space"]) && press(), {
      signal: listening.signal,
    });
    track.onpointerdown = press;
  });
  count.textContent = screens.text("blind_spot.start");
  const ruler = screens.show("blind_spot", { extras: [track, count], buttons: ["ruler"] });
  const readings = await Promise.race([done, ruler.then(() => null)]);
  listening.abort();
  return readings;
}

/**
 * The viewing distance, by the blind spot or, for those who cannot find theirs, by a ruler.
 * @param {Screens} screens
 * @param {number} pxPerCm
 */
export async function measureDistance(screens, pxPerCm) {
  for (;;) {
    const readings = await blindSpotReadings(screens, pxPerCm);
    if (!readings) break;
    const distanceCm = blindSpotDistance(readings);
    if (distanceCm) return { distanceCm, method: "card_and_blind_spot" };
    if ((await screens.show("unsteady", { buttons: ["again", "ruler"] })) === "ruler") break;
  }
  const limits = { min: "20", max: "200", step: "any" };
  const input = element("input", { type: "number", ...limits, required: true });
  await screens.show("ruler", {
    extras: [element("label", {}, screens.text("ruler.label"), input)],
  });
  return { distanceCm: input.valueAsNumber, method: "card_and_ruler" };
}
