/** Arithmetic on frames and clocks. Times are in milliseconds. */

const CLOCK_STEP_MS = 1.1;

/**
 * The screen's refresh interval, from the gaps between successive frames.
 *
 * A dropped frame makes a gap that is a multiple of the interval, so only the short gaps count.
 * WebKit stamps a frame when it gets to it, so that a late one makes the next gap short; there the
 * commonest gaps count. They are averaged because some clocks step by a whole millisecond.
 * @param {number[]} gaps
 */
export function refreshInterval(gaps) {
  const short = [...gaps].sort((a, b) => a - b)[Math.floor(gaps.length / 5)];
  const multiples = gaps.filter((gap) => {
    const times = Math.round(gap / short);
    return Math.abs(gap - times * short) <= times * CLOCK_STEP_MS;
  });
  /** @type {(centre: number, reach?: number) => number[]} */
  const near = (centre, reach = CLOCK_STEP_MS) =>
    gaps.filter((gap) => Math.abs(gap - centre) <= reach);
  const commonest = (/** @type {number} */ best, /** @type {number} */ gap) =>
    near(gap).length > near(best).length ? gap : best;
  const usual = multiples.length >= 0.9 * gaps.length ? short : gaps.reduce(commonest, short);
  const single = near(usual, Math.max(CLOCK_STEP_MS, usual / 4));
  return single.reduce((sum, gap) => sum + gap, 0) / single.length;
}

/**
 * The whole number of frames nearest to a duration, and at least one.
 * @param {number} duration
 * @param {number} interval
 */
export function framesFor(duration, interval) {
  return Math.max(1, Math.round(duration / interval));
}

/**
 * Whether two threads see the same screen.
 * @param {number} workerInterval
 * @param {number} pageInterval
 */
export function sameRefresh(workerInterval, pageInterval) {
  return Math.abs(workerInterval / pageInterval - 1) < 0.02;
}

/**
 * What to add to another thread's time to get ours. Each reply was stamped between the sending
 * and the receiving of it, so the tightest bounds of all the round trips enclose the offset.
 * @param {{sent: number, remote: number, received: number}[]} trips
 */
export function clockOffset(trips) {
  const atLeast = Math.max(...trips.map((trip) => trip.sent - trip.remote));
  const atMost = Math.min(...trips.map((trip) => trip.received - trip.remote));
  return (atLeast + atMost) / 2;
}

/**
 * The smallest step of a clock, which browsers coarsen on purpose.
 * @param {() => number} now
 */
export function clockResolution(now) {
  let smallest = Infinity;
  for (let step = 0; step < 5; step++) {
    const before = now();
    let after = before;
    while (after === before) after = now();
    smallest = Math.min(smallest, after - before);
  }
  return smallest;
}
