/** Arithmetic on frames and clocks. Times are in milliseconds. */

/**
 * The screen's refresh interval, from the gaps between successive frames.
 *
 * A dropped frame makes a gap that is a multiple of the interval, so only the short gaps count.
 * They are averaged because some browsers round their clock to a whole millisecond.
 * @param {number[]} gaps
 */
export function refreshInterval(gaps) {
  const short = [...gaps].sort((a, b) => a - b)[Math.floor(gaps.length / 5)];
  const single = gaps.filter((gap) => Math.abs(gap - short) <= Math.max(1.1, short / 4));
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
 * Whether two threads see the same screen. WebKit drives a worker's frames from a 15 ms timer.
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
