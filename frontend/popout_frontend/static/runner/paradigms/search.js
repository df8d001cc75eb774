/** Oddball search: one target among copies of a distractor, on the left or right of a red line. */

import { twoKeys } from "../keys.js";
import { generator } from "../random.js";
import { cross } from "../scene.js";
import { element } from "../screens.js";

/**
 * @typedef {{slot: number, target: number, distractor: number | null, cells: number[],
 *   others?: number[], own?: Partial<Settings>}} Trial
 * @typedef {{rows: number, columns: number, array_deg: number, jitter_deg: number}} Grid
 * @typedef {Grid & {item_deg: number, fixation_ms: number, timeout_ms: number,
 *   array_ms: number | null, cue_ms: number, set_size: number | null, target_present?: boolean,
 *   wording?: Record<string, import("../paradigm.js").Wording>,
 *   left_key: string, right_key: string}} Settings
 */

export const needsKeyboard = true;

const SIDES = ["left", "right"];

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

/**
 * The target's cell, and then the rest at random, in such a way that any number of them has as
 * many on the left as on the right, give or take one.
 * @param {Grid} grid
 * @param {number} targetCell
 * @param {() => number} random
 */
export function fillingOrder({ rows, columns }, targetCell, random) {
  const cells = [...Array(rows * columns).keys()];
  const keys = cells.map((cell) => (cell === targetCell ? -1 : random()));
  const taken = [0, 0];
  const sort = () => cells.sort((a, b) => keys[a] - keys[b]);
  for (const cell of sort()) keys[cell] = taken[+(cell % columns < columns / 2)]++ + random();
  keys[targetCell] = -1;
  return sort();
}

/** @param {string} background As #rrggbb. */
export function inkOn(background) {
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
  let answers = SIDES;
  const instruct = twoKeys(settings, screens, (side, time) => onAnswer(answers[side], time));

  return {
    instruct(phase) {
      const wording = settings.wording?.[phase];
      if (wording) return instruct(wording, []);
      const usual = { name: `search.${phase}`, more: ["search.keys", "search.begin"] };
      return instruct(usual, [example(phase === "baseline")]);
    },

    async prepare(trial, attempt, images, pxPerDeg) {
      const own = { ...settings, ...trial.own };
      const { target_present: present, timeout_ms, array_ms, cue_ms } = own;
      const targetCell = trial.cells[attempt - 1];
      const random = generator(seed, "jitter", trial.slot, attempt);
      const places = positions(own, random);
      const filled = fillingOrder(own, targetCell, random).slice(0, own.set_size ?? undefined);
      const kinds = [trial.target, trial.distractor ?? [], trial.others ?? []].flat();
      const [odd, ...common] = await Promise.all(
        kinds.map((image) => images.decode(image, own.item_deg * pxPerDeg)),
      );
      const items = filled.flatMap((cell, at) => {
        const image = at || present === false ? common[at % common.length] : odd;
        const [x, y] = places[cell];
        return image ? [{ image, x: x * pxPerDeg, y: y * pxPerDeg }] : [];
      });
      if (present === false && !cue_ms) odd.close();
      const width = 2 * Math.ceil(0.02 * pxPerDeg);
      const height = Math.round(own.array_deg * pxPerDeg);
      const asksSide = present === undefined;
      const line = asksSide ? [{ x: 0, y: 0, width, height, colour: "#f00" }] : [];
      answers = asksSide ? SIDES : ["present", "absent"];
      const isFirst = asksSide ? targetCell % own.columns < own.columns / 2 : present;
      const answer = answers[isFirst ? 0 : 1];
      const fixation = cross(pxPerDeg, inkOn(own.background));
      const duration_ms = array_ms ?? timeout_ms;
      const array = { name: "array", duration_ms, marks: [...items, ...line] };
      return {
        phases: [
          { name: "cue", duration_ms: cue_ms, marks: [{ image: odd, x: 0, y: 0 }] },
          { name: "fixation", duration_ms: own.fixation_ms, marks: fixation },
          { ...array, stimulus: true, opens: true, exact: true },
          { name: "after", duration_ms: timeout_ms - duration_ms, marks: line },
        ],
        shown: { target_cell: targetCell, positions_deg: places, ...(trial.own && { filled }) },
        answer,
        correction: screens.text(`search.was_${answer}`),
      };
    },
  };
}
