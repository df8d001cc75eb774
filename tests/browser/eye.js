// Reads the canvas from inside the page, which is many times quicker than a screenshot.

const retina = new OffscreenCanvas(8, 8).getContext("2d", { willReadFrequently: true });
retina.imageSmoothingEnabled = false;

/** The colours at the centres of a grid laid over the canvas, row by row. */
function sample(side) {
  retina.clearRect(0, 0, 8, 8);
  retina.drawImage(document.querySelector("canvas"), 0, 0, side, side);
  const { data } = retina.getImageData(0, 0, side, side);
  return Array.from({ length: side * side }, (_, at) => [...data.slice(4 * at, 4 * at + 3)]);
}

const frame = () => new Promise(requestAnimationFrame);
let lastArray = "";

/** The cells of the next search array, or null if a screen of text comes first. */
globalThis.nextArray = async (blue) => {
  for (; !document.body.dataset.screen; await frame()) {
    const cells = document.body.dataset.phase === "array" && sample(4);
    if (!cells || cells[0][2] !== blue || String(cells) === lastArray) continue;
    lastArray = String(cells);
    return cells;
  }
  return null;
};

/** The colour of the image that is about to flash, or null if it is missed. */
globalThis.nextImage = async (blue) => {
  let seen = null;
  for (; document.body.dataset.phase !== "response"; await frame()) {
    const [middle] = sample(1);
    if (middle[2] === blue) seen = middle;
  }
  return seen;
};
