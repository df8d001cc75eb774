/** Pillow's bilinear resize, which the models' images get too. Each browser's own is different. */

const BITS = 22;

/**
 * The old pixels that make a new one, under a triangle that widens as the image shrinks.
 * @param {number} index
 * @param {number} oldLength
 * @param {number} newLength
 */
function triangle(index, oldLength, newLength) {
  const step = oldLength / newLength;
  const [centre, reach] = [(index + 0.5) * step, Math.max(1, step)];
  const first = Math.max(0, Math.round(centre - reach));
  const heights = [];
  for (let at = first; at < Math.min(oldLength, Math.round(centre + reach)); at++) {
    heights.push(1 - Math.abs(at + 0.5 - centre) / reach);
  }
  const total = heights.reduce((sum, height) => sum + height);
  return { first, weights: Int32Array.from(heights, (h) => Math.round((h / total) * 2 ** BITS)) };
}

/**
 * Each row at a new length, written as a column of RGBA, so that two passes resize both ways.
 * @param {Uint8Array} data
 * @param {number} channels
 * @param {number} oldLength
 * @param {number} newLength
 */
function rowsToColumns(data, channels, oldLength, newLength) {
  const stride = channels * oldLength;
  const turned = new Uint8Array((4 * newLength * data.length) / stride).fill(255);
  for (let index = 0, to = 0; index < newLength; index++) {
    const { first, weights } = triangle(index, oldLength, newLength);
    for (let start = first * channels; start < data.length; start += stride, to += 4) {
      let red = 1 << (BITS - 1);
      let green = red;
      let blue = red;
      for (let tap = 0, from = start; tap < weights.length; tap++, from += channels) {
        red += data[from] * weights[tap];
        green += data[from + 1] * weights[tap];
        blue += data[from + 2] * weights[tap];
      }
      turned[to] = red >> BITS;
      turned[to + 1] = green >> BITS;
      turned[to + 2] = blue >> BITS;
    }
  }
  return turned;
}

/**
 * Opaque RGBA, row by row.
 * @param {import("./png.js").Pixels} pixels
 * @param {number} width
 * @param {number} height
 */
export function resample(pixels, width, height) {
  const columns = rowsToColumns(pixels.data, 3, pixels.width, width);
  return new Uint8ClampedArray(rowsToColumns(columns, 4, pixels.height, height).buffer);
}
