/** A recognition trial, with the runner's own places for its choices. */

import { ring, SIDES } from "../../runner/paradigms/recognition.js";
import { fixation, ms } from "./screens.js";

const SCREEN_DEG = 18; // about the height of a laptop's screen at arm's length
const MOST_CHOICES = 32;

/**
 * @param {import("../../runner/paradigms/recognition.js").Settings
 *   & {choice_count: number | null}} settings
 * @param {Record<string, HTMLImageElement>} images
 * @returns {import("../trial.js").Picture}
 */
export function picture(settings, { item, mask }) {
  const { image_deg: size, image_ms, gap_ms, mask_ms, response_ms, choice_count } = settings;
  const fieldDeg = Math.max(SCREEN_DEG, 1.1 * size);
  const names = settings.categories.slice(0, choice_count ?? MOST_CHOICES);
  const deg = (/** @type {number} */ percent) => (fieldDeg * percent) / 100;
  const choices = (choice_count === 2 ? SIDES : ring(names.length)).map((place, at) => ({
    x: deg(place.x - 50),
    y: deg(place.y - 50),
    size: deg(place.size),
    label: names[at] ?? "",
  }));
  const image = { x: 0, y: 0, size, image: item };
  const answer = `${names.length} choices, for up to ${ms(response_ms)}`;
  const frames =
    image_ms === null
      ? [{ caption: `Image of ${size}° with ${answer}`, marks: [image, ...choices], isMain: true }]
      : [
          { caption: `Image of ${size}°, ${ms(image_ms)}`, marks: [image] },
          ...(gap_ms ? [{ caption: `Blank, ${ms(gap_ms)}`, marks: [] }] : []),
          ...(mask_ms
            ? [{ caption: `Mask, ${ms(mask_ms)}`, marks: [{ ...image, image: mask }] }]
            : []),
          { caption: answer, marks: choices, isMain: true },
        ];
  return { fieldDeg, frames: [fixation(settings.fixation_ms, "#fff"), ...frames] };
}
