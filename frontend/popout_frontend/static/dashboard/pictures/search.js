/** A search trial, laid out by the runner's own functions. */

import { fillingOrder, inkOn, positions } from "../../runner/paradigms/search.js";
import { generator } from "../../runner/random.js";
import { fixation, ms } from "./screens.js";

const MOST_CELLS = 100;

/**
 * @param {import("../../runner/paradigms/search.js").Settings & {background: string}} settings
 * @param {Record<string, HTMLImageElement>} images
 * @returns {import("../trial.js").Picture}
 */
export function picture(settings, { target, distractor }) {
  const { rows, columns, array_deg, item_deg: size, array_ms, timeout_ms, cue_ms } = settings;
  const random = generator(1, "picture");
  const places = positions(settings, random);
  const order = fillingOrder(settings, Math.floor((rows - 1) / 2) * columns + columns - 1, random);
  const items = order.slice(0, settings.set_size ?? MOST_CELLS).map((cell, at) => {
    const [x, y] = places[cell];
    return { x, y, size, image: at ? distractor : target };
  });
  const line = { x: 0, y: 0, width: 0.04, height: array_deg, colour: "#f00" };
  const cue = { caption: `Cue, ${ms(cue_ms)}`, marks: [{ x: 0, y: 0, size, image: target }] };
  const stays = array_ms ? `for ${ms(array_ms)}` : "until the answer";
  const caption = `${items.length} items across ${array_deg}°, ${stays}. ${ms(timeout_ms)} to answer`;
  return {
    fieldDeg: 1.1 * array_deg,
    frames: [
      ...(cue_ms ? [cue] : []),
      fixation(settings.fixation_ms, inkOn(settings.background)),
      { caption, marks: [...items, line], isMain: true },
    ],
  };
}
