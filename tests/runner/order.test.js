import assert from "node:assert/strict";
import { test } from "node:test";
import { closingCounts, nextAttempt } from "#runner/order.js";

function planOf(blocks, more = {}) {
  let slot = 0;
  const trials = (length) => Array.from({ length }, () => ({ slot: slot++ }));
  const made = blocks.map(([phase, length]) => ({ phase, trials: trials(length) }));
  return { seed: 7, max_attempts: 3, practice_criterion: 0, blocks: made, ...more };
}

/** Run a plan to its end. `outcome` overrides a right, unspoiled answer. */
function runThrough(plan, outcome, history = []) {
  for (let next = nextAttempt(plan, history); next; next = nextAttempt(plan, history)) {
    const past = { slot: next.trial.slot, attempt: next.attempt, spoiled: false, correct: true };
    history.push({ ...past, ...outcome(past) });
  }
  return history;
}

const slots = (history) => history.map(({ slot }) => slot);

test("right answers follow the plan's order", () => {
  const history = runThrough(
    planOf([
      ["practice", 2],
      ["main", 3],
    ]),
    () => ({}),
  );
  assert.deepEqual(slots(history), [0, 1, 2, 3, 4]);
});

for (const failure of [{ correct: false }, { spoiled: true }]) {
  test(`${JSON.stringify(failure)} comes back anywhere later in its block, but not at once`, () => {
    const places = new Set();
    for (let seed = 0; seed < 60; seed++) {
      const plan = planOf(
        [
          ["main", 6],
          ["main", 2],
        ],
        { seed },
      );
      const history = runThrough(plan, (t) => (t.slot === 0 && t.attempt === 1 ? failure : {}));
      assert.equal(history.length, 9);
      places.add(slots(history).lastIndexOf(0));
    }
    assert.deepEqual([...places].sort(), [2, 3, 4, 5, 6]);
  });
}

test("someone who is always wrong still reaches the end, and practice is not repeated", () => {
  const history = runThrough(
    planOf([
      ["practice", 2],
      ["main", 5],
    ]),
    () => ({ correct: false }),
  );
  assert.equal(history.length, 2 + 5 * 3);
});

test("with one attempt, as in recognition, a spoiled trial is never shown again", () => {
  const plan = planOf([["main", 4]], { max_attempts: 1 });
  assert.deepEqual(slots(runThrough(plan, () => ({ spoiled: true }))), [0, 1, 2, 3]);
});

test("resuming at any point gives the very same session", () => {
  const plan = planOf([
    ["main", 12],
    ["main", 12],
  ]);
  const outcome = ({ slot, attempt }) => ({ correct: (slot * 7 + attempt) % 3 > 0 });
  const whole = runThrough(plan, outcome);
  for (let cut = 0; cut < whole.length; cut++) {
    assert.deepEqual(runThrough(plan, outcome, whole.slice(0, cut)), whole);
  }
});

test("a slot that two tabs both ran is done once either got it right", () => {
  const past = (correct) => ({ slot: 0, attempt: 1, spoiled: false, correct });
  for (const overlap of [
    [past(false), past(true)],
    [past(true), past(false)],
  ]) {
    assert.deepEqual(slots(runThrough(planOf([["main", 2]]), () => ({}), overlap)), [0, 0, 1]);
  }
});

test("the practice criterion counts unspoiled trials, once all practice is over", () => {
  const plan = planOf(
    [
      ["practice", 2],
      ["practice", 2],
      ["main", 1],
    ],
    { practice_criterion: 0.5 },
  );
  const length = (outcomes) => runThrough(plan, ({ slot }) => outcomes[slot]).length;
  const wrong = { correct: false };
  assert.equal(length([wrong, wrong, wrong]), 4);
  assert.equal(length([wrong, wrong]), 5);
  assert.equal(length([wrong, { ...wrong, spoiled: true }, { ...wrong, spoiled: true }]), 5);
});

test("closing counts include trials that are missing from the middle of a run", () => {
  const history = [
    { run: 1, seq: 0 },
    { run: 1, seq: 2 },
    { run: 3, seq: 0 },
  ];
  assert.deepEqual(closingCounts(history), { 1: 3, 3: 1 });
});

test("spoiling over half of the practice fails it, unless there is no criterion", () => {
  const length = (practice_criterion) => {
    const blocks = [
      ["practice", 4],
      ["main", 1],
    ];
    const spoilThree = ({ slot }) => ({ spoiled: slot < 3 });
    return runThrough(planOf(blocks, { practice_criterion }), spoilThree).length;
  };
  assert.deepEqual([length(0.5), length(0)], [4, 5]);
});
