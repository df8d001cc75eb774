/** The picture of a trial on the Settings tab, drawn again whenever a setting is typed. */

import { element } from "../runner/screens.js";

/**
 * Lengths are degrees of visual angle, and places are from the middle of the screen.
 * @typedef {{x: number, y: number} & (
 *   {image: HTMLImageElement | undefined, size: number} | {label: string, size: number}
 *   | {colour: string, width: number, height: number}
 * )} Mark
 * @typedef {{caption: string, marks: Mark[], isMain?: boolean}} Frame
 * @typedef {{fieldDeg: number, frames: Frame[]}} Picture
 */

const SIDE_PX = 640;

/**
 * @param {Frame} frame
 * @param {number} fieldDeg
 * @param {string} background
 */
function drawn({ caption, marks, isMain }, fieldDeg, background) {
  const canvas = element("canvas", { width: SIDE_PX, height: SIDE_PX, ariaHidden: "true" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const px = (/** @type {number} */ degrees) => (degrees * SIDE_PX) / fieldDeg;
  Object.assign(pen, { fillStyle: background, textAlign: "center", textBaseline: "middle" });
  pen.fillRect(0, 0, SIDE_PX, SIDE_PX);
  pen.translate(SIDE_PX / 2, SIDE_PX / 2);
  const hairPx = isMain ? 3 : 8; // about one pixel, once the canvas has shrunk to its place
  for (const mark of marks) {
    const [x, y] = [px(mark.x), px(mark.y)];
    if ("colour" in mark) {
      const [width, height] = [mark.width, mark.height].map((side) => Math.max(hairPx, px(side)));
      pen.fillStyle = mark.colour;
      pen.fillRect(x - width / 2, y - height / 2, width, height);
    } else if ("label" in mark) {
      pen.beginPath();
      pen.arc(x, y, px(mark.size) / 2, 0, 2 * Math.PI);
      pen.fillStyle = "#e9ebee";
      pen.fill();
      Object.assign(pen, { fillStyle: "#111", font: `${px(mark.size) / 5}px sans-serif` });
      pen.fillText(mark.label, x, y, 0.9 * px(mark.size));
    } else if (mark.image) {
      const scale = px(mark.size) / Math.max(mark.image.width, mark.image.height);
      const [width, height] = [scale * mark.image.width, scale * mark.image.height];
      pen.drawImage(mark.image, x - width / 2, y - height / 2, width, height);
    }
  }
  return element("li", { className: isMain ? "main" : "" }, canvas, caption);
}

/**
 * The form's numbers and lists. One that cannot be right is left at what it last was.
 * @param {HTMLFormElement} form
 */
function typedIn(form) {
  /** @type {Record<string, number | string[] | null>} */
  const typed = {};
  for (const input of form.querySelectorAll("input")) {
    if (input.type !== "number" || !input.validity.valid) continue;
    typed[input.name] = input.value ? input.valueAsNumber : null;
  }
  for (const { name, value } of form.querySelectorAll("textarea")) {
    const lines = value.split("\n").filter((line) => line.trim());
    if (lines.length) typed[name] = lines;
  }
  return typed;
}

/** @param {HTMLElement} card */
async function follow(card) {
  const form = /** @type {HTMLFormElement} */ (card.closest("form"));
  const [{ picture }, response] = await Promise.all([
    import(`./pictures/${card.dataset.paradigm}.js`),
    fetch(card.dataset.source ?? ""),
  ]);
  if (!response.ok) return;
  const { settings, pictures } = await response.json();
  const images = Object.fromEntries(
    Object.entries(pictures).map(([name, png]) => [
      name,
      element("img", { src: `data:image/png;base64,${png}` }),
    ]),
  );
  await Promise.all(Object.values(images).map((image) => image.decode()));
  const draw = () => {
    /** @type {Picture} */
    const { fieldDeg, frames } = picture(Object.assign(settings, typedIn(form)), images);
    const items = frames.map((frame) => drawn(frame, fieldDeg, settings.background));
    card.querySelector("ol")?.replaceChildren(...items);
  };
  form.addEventListener("input", draw);
  draw();
  card.hidden = false;
}

follow(/** @type {HTMLElement} */ (document.getElementById("trial")));
