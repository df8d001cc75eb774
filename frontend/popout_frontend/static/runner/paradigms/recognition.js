/** Masked recognition: a brief image, a mask, then a choice among category buttons. */

import { cross } from "../scene.js";
import { byId, element } from "../screens.js";

/**
 * @typedef {{image: number, mask: number | null, answer?: string | null,
 *   choices?: string[] | null, own?: Partial<Settings>}} Trial
 * @typedef {{categories: string[], fixation_ms: number, image_ms: number | null, gap_ms: number,
 *   mask_ms: number, response_ms: number, image_deg: number, left_key: string, right_key: string,
 *   by_key?: boolean, choices_vary?: boolean,
 *   wording?: Record<string, import("../paradigm.js").Wording>}} Settings
 */

export const needsKeyboard = false;

const MOST_IN_A_RING = 18;
const SMALLEST_LABEL_PX = 12;
export const SIDES = [13, 87].map((x) => ({ x, y: 50, size: 22 }));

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
  const { categories, by_key } = settings;
  const label = (/** @type {string} */ name) => screens.texts[`category.${name}`] ?? name;
  let offered = settings.choices_vary ? [] : categories;

  /** @param {"button" | "span"} tag */
  const choices = (tag) =>
    (by_key ? SIDES : ring(offered.length)).map(({ x, y, size }, at) => {
      const name = offered[at] ?? "";
      const words = label(name).split(/(?<=[\s_-])/);
      const wrapping = element("bdi", {}, ...words.flatMap((word) => [word, element("wbr")]));
      const choice = element(tag, { tabIndex: -1 }, wrapping);
      const longest = Math.max(8, ...words.map((word) => word.trim().length));
      Object.assign(choice.style, {
        left: `${x}%`,
        top: `${y}%`,
        width: `${size}%`,
        fontSize: `max(${(1.35 * size) / Math.min(longest, 14)}cqw, ${SMALLEST_LABEL_PX}px)`,
      });
      choice.onpointerdown = (event) =>
        !by_key && isClick(event) && onAnswer(name, event.timeStamp);
      return choice;
    });

  // The buttons wait beneath the canvas, which uncovers them on the exact frame.
  const buttons = element("div", { className: "ring" }, ...choices("button"));
  byId("beneath").append(buttons);
  const centre = element("button", {
    className: "centre",
    hidden: true,
    ariaLabel: screens.text("recognition.centre"),
  });
  byId("stage").append(centre);
  const keyed =
    by_key &&
    import("../keys.js").then(({ twoKeys }) =>
      twoKeys(settings, screens, (side, time) => onAnswer(offered[side], time)),
    );

  return {
    async instruct(phase) {
      const wording = settings.wording?.[phase];
      if (keyed && wording) return (await keyed)(wording, []);
      const { values = { seconds: settings.response_ms / 1000 }, text, more = [] } = wording ?? {};
      const extras = more.map((line) => element("p", {}, screens.text(line, values)));
      const map = element("div", { className: "ring" }, ...choices("span"), element("b"));
      if (!settings.choices_vary) extras.push(map);
      return screens.show(`recognition.${phase}`, { text, values, extras, buttons: ["begin"] });
    },

    async ready() {
      if (by_key) return;
      centre.hidden = false;
      return new Promise((resolve) => {
        centre.onpointerdown = (event) => {
          if (!isClick(event)) return;
          centre.hidden = true;
          resolve(null);
        };
      });
    },

    async prepare({ image, mask, answer = null, ...trial }, _attempt, images, pxPerDeg) {
      const own = { ...settings, ...trial.own };
      if (settings.choices_vary) {
        offered = trial.choices ?? categories;
        buttons.replaceChildren(...choices(by_key ? "span" : "button"));
      }
      buttons.classList.toggle("at-once", own.image_ms === null && !by_key);
      const sidePx = Math.round(own.image_deg * pxPerDeg);
      /** @param {number | null} index */
      const centred = async (index) =>
        index === null ? [] : [{ x: 0, y: 0, image: await images.decode(index, sidePx) }];
      const [picture, noise] = await Promise.all([centred(image), centred(mask)]);
      const shown = { name: "image", marks: picture, stimulus: true };
      const response = {
        name: "response",
        duration_ms: own.response_ms,
        marks: [],
        seeThrough: true,
      };
      return {
        phases: [
          { name: "fixation", duration_ms: own.fixation_ms, marks: cross(pxPerDeg, "#fff") },
          ...(own.image_ms === null
            ? [{ ...response, ...shown }]
            : [
                { ...shown, duration_ms: own.image_ms, exact: true },
                { name: "gap", duration_ms: own.gap_ms, marks: [], exact: true },
                { name: "mask", duration_ms: own.mask_ms, marks: noise },
                response,
              ]),
        ],
        shown: { side_px: sidePx },
        answer,
        correction: screens.text("recognition.was", { category: label(answer ?? "") }),
      };
    },
  };
}
