/** What the pictures of every paradigm share. */

/** @param {number | null} duration */
export const ms = (duration) => `${(duration ?? 0).toLocaleString("en")}\u00a0ms`;

/**
 * @param {number} duration
 * @param {string} colour
 * @returns {import("../trial.js").Frame}
 */
export function fixation(duration, colour) {
  const marks = [
    { x: 0, y: 0, width: 0.6, height: 0.06, colour },
    { x: 0, y: 0, width: 0.06, height: 0.6, colour },
  ];
  return { caption: `Cross, ${ms(duration)}`, marks };
}
