/** What one frame shows, as plain data that can be posted to a worker, and how it is painted. */

/**
 * Places are the mark's centre, from the middle of the canvas. All lengths are device pixels.
 * @typedef {{x: number, y: number} & (
 *   {image: ImageBitmap} | {colour: string, width: number, height: number}
 * )} Mark
 *
 * @typedef {object} Scene
 * @property {Mark[]} marks
 * @property {boolean} [seeThrough] Uncovers the page beneath the canvas, on the exact frame.
 * @property {boolean} [stimulus] Lights the photodiode's patch.
 *
 * @typedef {{width: number, height: number, background: string, patch: number}} Surface
 * @typedef {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} Context
 */

/**
 * @param {Context} context
 * @param {Surface} surface
 * @param {Scene} scene
 */
export function paint(context, { width, height, background, patch }, scene) {
  context.fillStyle = background;
  if (scene.seeThrough) context.clearRect(0, 0, width, height);
  else context.fillRect(0, 0, width, height);
  for (const mark of scene.marks) {
    const size = "image" in mark ? mark.image : mark;
    // Whole pixels, so that an image is copied and never resampled.
    const left = Math.round((width - size.width) / 2 + mark.x);
    const top = Math.round((height - size.height) / 2 + mark.y);
    if ("image" in mark) context.drawImage(mark.image, left, top);
    else {
      context.fillStyle = mark.colour;
      context.fillRect(left, top, mark.width, mark.height);
    }
  }
  context.fillStyle = scene.stimulus ? "#fff" : "#000";
  context.fillRect(0, height - patch, patch, patch);
}

/**
 * The distinct images of some scenes.
 * @param {Scene[]} scenes
 */
export function imagesOf(scenes) {
  const marks = scenes.flatMap((scene) => scene.marks);
  return [...new Set(marks.flatMap((mark) => ("image" in mark ? [mark.image] : [])))];
}

/**
 * A fixation cross, 0.6° across.
 * @param {number} pxPerDeg
 * @param {string} colour
 * @returns {Mark[]}
 */
export function cross(pxPerDeg, colour) {
  const long = 2 * Math.round(0.3 * pxPerDeg);
  const thick = 2 * Math.ceil(0.03 * pxPerDeg);
  return [
    { x: 0, y: 0, width: long, height: thick, colour },
    { x: 0, y: 0, width: thick, height: long, colour },
  ];
}
