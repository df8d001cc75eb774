/** Masked recognition: a brief image, a mask, then a choice among category buttons. */

import { cross } from "../scene.js";
import { byId, element } from "../screens.js";

/**
 * @typedef {{image: number, mask: number | null, answer?: string | null}} Trial
 * @typedef {{categories: string[], fixation_ms: number, image_ms: number, mask_ms: number,
 *   response_ms: number, image_deg: number}} Settings
 */

export const needsKeyboard = false;

const MOST_IN_A_RING = 18;

/**
 * Round buttons in a ring, so that all are equally far from the pointer; more than one ring can
 * hold go in two. Lengths are percentages of the square that holds them.
 * @param {number} count
 */
export function ring(count) {
  const outer = count > MOST_IN_A_RING ? Math.ceil(count * 0.6) : count;
  const reach = Math.sin(Math.PI / Math.max(outer, count > outer ? MOST_IN_A_RING : 10));
  const radius = 48 / (1 + reach);
  const size = 1.9 * radius * reach;
  return Array.from({ length: count }, (_, at) => {
    const [turn, from] =
      at < outer ? [at / outer, radius] : [(at - outer) / (count - outer), radius - size - 0.5];
    const angle = 2 * Math.PI * turn;
    return { x: 50 + from * Math.sin(angle), y: 50 - from * Math.cos(angle), size };
  });
}

/** @param {PointerEvent} event */
const isClick = (event) => event.isTrusted && event.button === 0;

/**
 * @param {import("../protocol.js").Plan<Settings, Trial>} plan
 * @param {import("../screens.js").Screens} screens
 * @param {import("../paradigm.js").OnAnswer} onAnswer
 * @returns {import("../paradigm.js").Task<Trial>}
 */
export function createTask({ settings }, screens, onAnswer) {
  const { categories } = settings;
  const label = (/** @type {string} */ name) => screens.texts[`category.${name}`] ?? name;

  /** @param {"button" | "span"} tag */
  const choices = (tag) =>
    ring(categories.length).map(({ x, y, size }, at) => {
      const choice = element(tag, { tabIndex: -1 }, label(categories[at]));
      const longest = Math.max(
        8,
        ...label(categories[at])
          .split(/\s/)
          .map((word) => word.length),
      );
      Object.assign(choice.style, {
        left: `${x}%`,
        top: `${y}%`,
        width: `${size}%`,
        fontSize: `${(1.35 * size) / Math.min(longest, 14)}cqw`,
      });
      choice.onpointerdown = (event) => isClick(event) && onAnswer(categories[at], event.timeStamp);
      return choice;
    });

  // The buttons wait beneath the canvas, which uncovers them on the exact frame.
  byId("beneath").append(element("div", { className: "ring" }, ...choices("button")));
  const centre = element("button", {
    className: "centre",
    hidden: true,
    ariaLabel: screens.text("recognition.centre"),
  });
  byId("stage").append(centre);

  return {
    instruct(phase) {
      const map = element("div", { className: "ring" }, ...choices("span"), element("b"));
      const values = { seconds: settings.response_ms / 1000 };
      return screens.show(`recognition.${phase}`, { values, extras: [map], buttons: ["begin"] });
    },

    ready() {
      centre.hidden = false;
      return new Promise((resolve) => {
        centre.onpointerdown = (event) => {
          if (!isClick(event)) return;
          centre.hidden = true;
          resolve(null);
        };
      });
    },

    async prepare({ image, mask, answer = null }, _attempt, images, pxPerDeg) {
      const sidePx = Math.round(settings.image_deg * pxPerDeg);
      /** @param {number | null} index */
      const centred = async (index) =>
        index === null ? [] : [{ x: 0, y: 0, image: await images.decode(index, sidePx) }];
      const [picture, noise] = await Promise.all([centred(image), centred(mask)]);
      return {
        phases: [
          { name: "fixation", duration_ms: settings.fixation_ms, marks: cross(pxPerDeg, "#fff") },
          {
            name: "image",
            duration_ms: settings.image_ms,
            marks: picture,
            stimulus: true,
            exact: true,
          },
          { name: "mask", duration_ms: settings.mask_ms, marks: noise },
          { name: "response", duration_ms: settings.response_ms, marks: [], seeThrough: true },
        ],
        shown: { side_px: sidePx },
        answer,
        correction: screens.text("recognition.was", { category: label(answer ?? "") }),
      };
    },
  };
}
