/** From degrees of visual angle to pixels. Pixels are the device's, not CSS's. */

/**
 * @typedef {object} Calibration
 * @property {number} pxPerCm
 * @property {number} distanceCm
 * @property {string} method
 * @property {string} screen The screen and zoom that it holds for.
 * @property {number} time When it was made.
 */

/** ISO/IEC 7810 ID-1, the size of every bank card. */
export const CARD_CM = { width: 8.56, height: 5.398 };
/** From the fovea to the blind spot's inner edge (Li, Joo, Yeatman & Reinecke, 2020). */
const BLIND_SPOT_DEG = 13.5;

/** @param {number} degrees */
const tan = (degrees) => Math.tan((degrees * Math.PI) / 180);

/** @param {{pxPerCm: number, distanceCm: number}} calibration */
export function pxPerDeg({ pxPerCm, distanceCm }) {
  return pxPerCm * distanceCm * tan(1);
}

/**
 * The viewing distance, or null if the readings disagree or put it out of all reason.
 * @param {number[]} offsetsCm How far from fixation the dot vanished each time.
 */
export function blindSpotDistance(offsetsCm) {
  const sorted = [...offsetsCm].sort((a, b) => a - b);
  const middle = Math.floor(sorted.length / 2);
  const distanceCm = sorted[middle] / tan(BLIND_SPOT_DEG);
  const steady = sorted[middle + 1] - sorted[middle - 1] <= 0.25 * sorted[middle];
  return steady && distanceCm >= 20 && distanceCm <= 120 ? distanceCm : null;
}

/**
 * How a display of `extentDeg` goes into `roomPx`. It `fits` if it need not shrink past the study's
 * limit. `nearerCm` is where to sit instead, or null if even the nearest seat would not do.
 * @param {{pxPerCm: number, distanceCm: number}} calibration
 * @param {number} extentDeg
 * @param {number} roomPx
 * @param {{min_scale: number, min_distance_cm: number}} limits
 */
export function fit(calibration, extentDeg, roomPx, { min_scale, min_distance_cm }) {
  const ratio = roomPx / (extentDeg * pxPerDeg(calibration));
  const fullSizeCm = ratio * calibration.distanceCm;
  const nearerCm = Math.max(Math.floor(fullSizeCm), min_distance_cm);
  return {
    scale: Math.min(1, ratio),
    fits: ratio >= min_scale,
    nearerCm: fullSizeCm / nearerCm >= min_scale ? nearerCm : null,
  };
}
