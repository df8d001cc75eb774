/** Oddball search: one target among copies of a distractor, on the left or right of a red line. */

import { isPress, KeyLabels } from "../keys.js";
import { generator } from "../random.js";
import { cross } from "../scene.js";
import { element } from "../screens.js";

/**
 * @typedef {{slot: number, target: number, distractor: number | null, cells: number[]}} Trial
 * @typedef {{rows: number, columns: number, array_deg: number, jitter_deg: number}} Grid
 * @typedef {Grid & {item_deg: number, fixation_ms: number, timeout_ms: number,
 *   left_key: string, right_key: string}} Settings
 */

export const needsKeyboard = true;

/**
 * The jittered centre of each cell, row by row, in degrees rightwards and downwards from fixation.
 * @param {Grid} grid
 * @param {() => number} random
 */
export function positions({ rows, columns, array_deg, jitter_deg }, random) {
  const pitch = array_deg / Math.max(rows, columns);
  /** @type {(index: number, count: number) => number} */
  const place = (index, count) =>
    Math.round(1000 * ((index - (count - 1) / 2) * pitch + (2 * random() - 1) * jitter_deg)) / 1000;
  return Array.from({ length: rows * columns }, (_, cell) => [
    place(cell % columns, columns),
    place(Math.floor(cell / columns), rows),
  ]);
}

/** @param {string} background As #rrggbb. */
function inkOn(background) {
  const channels = [1, 3, 5].map((at) => Number.parseInt(background.slice(at, at + 2), 16));
  return channels.reduce((sum, channel) => sum + channel) > 3 * 160 ? "#000" : "#fff";
}

/** @param {boolean} lone */
function example(lone) {
  const cells = Array.from({ length: 16 }, (_, cell) => element(cell === 6 ? "b" : "i"));
  return element("div", { className: lone ? "array lone" : "array", dir: "ltr" }, ...cells);
}

/**
 * @param {import("../protocol.js").Plan<Settings, Trial>} plan
 * @param {import("../screens.js").Screens} screens
 * @param {import("../paradigm.js").OnAnswer} onAnswer
 * @returns {import("../paradigm.js").Task<Trial>}
 */
export function createTask({ seed, settings }, screens, onAnswer) {
  const codes = [settings.left_key, settings.right_key];
  const labels = new KeyLabels();
  let onPress = (/** @type {string} */ _code) => {};
  addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement || !isPress(event, codes)) return;
    onAnswer(event.code === settings.left_key ? "left" : "right", event.timeStamp);
    labels.learn(event);
    onPress(event.code);
  });

  return {
    /** Pressing both keys begins, which also proves that they have been found. */
    async instruct(phase) {
      await labels.readLayout();
      const pressed = new Set();
      const draw = () => {
        const values = { left: labels.of(codes[0]), right: labels.of(codes[1]) };
        const figures = [example(phase === "baseline"), labels.diagram(codes, pressed)];
        const extras = [
          element("div", { className: "figures" }, ...figures),
          element("p", {}, screens.text("search.keys", values)),
          element("p", { className: "prompt" }, screens.text("search.begin", values)),
        ];
        screens.show(`search.${phase}`, { values, extras, buttons: [] });
      };
      draw();
      while (pressed.size < 2) {
        pressed.add(
          await new Promise((resolve) => {
            onPress = resolve;
          }),
        );
        draw();
      }
    },

    async prepare({ slot, target, distractor, cells }, attempt, images, pxPerDeg) {
      const targetCell = cells[attempt - 1];
      const places = positions(settings, generator(seed, "jitter", slot, attempt));
      const sizePx = settings.item_deg * pxPerDeg;
      const [odd, common] = await Promise.all([
        images.decode(target, sizePx),
        distractor === null ? null : images.decode(distractor, sizePx),
      ]);
      const items = places.flatMap(([x, y], cell) => {
        const image = cell === targetCell ? odd : common;
        return image ? [{ image, x: x * pxPerDeg, y: y * pxPerDeg }] : [];
      });
      const width = 2 * Math.ceil(0.02 * pxPerDeg);
      const height = Math.round(settings.array_deg * pxPerDeg);
      const marks = [...items, { x: 0, y: 0, width, height, colour: "#f00" }];
      const answer = targetCell % settings.columns < settings.columns / 2 ? "left" : "right";
      const fixation = cross(pxPerDeg, inkOn(settings.background));
      return {
        phases: [
          { name: "fixation", duration_ms: settings.fixation_ms, marks: fixation },
          { name: "array", duration_ms: settings.timeout_ms, marks, stimulus: true },
        ],
        shown: { target_cell: targetCell, positions_deg: places },
        answer,
        correction: screens.text(`search.was_${answer}`),
      };
    },
  };
}
