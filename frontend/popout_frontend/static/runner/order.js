/** Which trial comes next: a pure function of the plan and the past, so resuming is exact. */

import { generator } from "./random.js";

/** @import {PastTrial, Plan} from "./protocol.js" */

/** As the server's `outcomes.py` has it. */
const LEAST_UNSPOILED = 0.5;

/**
 * A block's trials still to be shown, in order. In a main block, a wrong or spoiled trial goes
 * back in at a seeded place, and never straight after itself while there are others.
 * @param {Plan} plan
 * @param {Plan["blocks"][number]} block
 * @param {PastTrial[]} history The block's own.
 */
function queueOf(plan, block, history) {
  const queue = block.trials.map((trial) => ({ trial, attempt: 1 }));
  for (const past of history) {
    const place = queue.findIndex(({ trial }) => trial.slot === past.slot);
    // Two tabs can overlap, and so finish one slot twice.
    if (place < 0) continue;
    const [{ trial, attempt }] = queue.splice(place, 1);
    const next = Math.max(attempt, past.attempt + 1);
    const failed = past.spoiled || past.correct === false;
    if (block.phase !== "main" || !failed || next > plan.max_attempts) continue;
    const later = 1 + Math.floor(generator(plan.seed, "repeat", past.slot, next)() * queue.length);
    queue.splice(later, 0, { trial, attempt: next });
  }
  return queue;
}

/**
 * Each block's part of the history, in one pass, since this runs between every two trials.
 * @param {Plan} plan
 * @param {PastTrial[]} history
 */
function byBlock({ blocks }, history) {
  /** @type {PastTrial[][]} */
  const pasts = blocks.map(() => []);
  /** @type {PastTrial[][]} */
  const ofSlot = [];
  for (const [at, { trials }] of blocks.entries()) {
    for (const { slot } of trials) ofSlot[slot] = pasts[at];
  }
  for (const past of history) ofSlot[past.slot]?.push(past);
  return pasts;
}

/**
 * The fraction of unspoiled trials in some blocks that were right; null if none is known.
 * @param {Plan["blocks"]} blocks
 * @param {PastTrial[]} history
 */
export function accuracy(blocks, history) {
  const slots = new Set(blocks.flatMap((block) => block.trials.map((trial) => trial.slot)));
  const scored = history.filter((t) => slots.has(t.slot) && !t.spoiled && t.correct !== null);
  return scored.length ? scored.filter((trial) => trial.correct).length / scored.length : null;
}

/**
 * @param {Plan} plan
 * @param {PastTrial[][]} pasts Each block's.
 */
function failedPractice({ blocks, practice_criterion }, pasts) {
  const practice = blocks.filter(({ phase }) => phase === "practice");
  const history = pasts.filter((_, at) => blocks[at].phase === "practice").flat();
  const slots = practice.reduce((sum, { trials }) => sum + trials.length, 0);
  const unspoiled = history.filter((past) => !past.spoiled).length;
  if (practice_criterion && unspoiled < LEAST_UNSPOILED * slots) return true;
  return (accuracy(practice, history) ?? 1) < practice_criterion;
}

/**
 * The next attempt, or null when the session is over: finished, or failed in practice.
 * `progress` is the fraction of the plan's slots that are done.
 * @param {Plan} plan
 * @param {PastTrial[]} history In the order of running.
 */
export function nextAttempt(plan, history) {
  const pasts = byBlock(plan, history);
  const queues = plan.blocks.map((block, at) => queueOf(plan, block, pasts[at]));
  const block = queues.findIndex((queue) => queue.length);
  if (block < 0) return null;
  const practised = plan.blocks.slice(block).every(({ phase }) => phase !== "practice");
  if (practised && failedPractice(plan, pasts)) return null;
  const slots = plan.blocks.reduce((sum, { trials }) => sum + trials.length, 0);
  return { ...queues[block][0], block, progress: 1 - queues.flat().length / slots };
}

/**
 * How many trials each run made, for the server to check against what it holds.
 * @param {PastTrial[]} history
 */
export function closingCounts(history) {
  /** @type {Record<number, number>} */
  const counts = {};
  for (const { run, seq } of history) counts[run] = Math.max(counts[run] ?? 0, seq + 1);
  return counts;
}
