import assert from "node:assert/strict";
import { test } from "node:test";
import { clockOffset, clockResolution, refreshInterval, sameRefresh } from "#runner/frames.js";
import { imagesOf } from "#runner/scene.js";
import { mistimed, Trial } from "#runner/trial.js";
import { phase, Screen } from "./screen.js";

const near = (actual, expected, within) =>
  assert.ok(Math.abs(actual - expected) <= within, `${actual} is not ${expected} ± ${within}`);

const masked = (imageMs = 200) => [
  phase("fixation", 500),
  phase("image", imageMs, { stimulus: true, exact: true }),
  phase("mask", 200),
  phase("response", 1500),
];

for (const hz of [59.94, 60, 75, 120, 144, 240]) {
  for (const resolution of [0.005, 1]) {
    test(`durations are within half a frame at ${hz} Hz on a ${resolution} ms clock`, () => {
      const screen = new Screen(hz, { resolution });
      for (const imageMs of [33, 50, 100, 200]) {
        const phases = masked(imageMs);
        const { phases: log, interval } = screen.play(phases);
        near(1000 / interval, hz, hz / 100);
        near((screen.framesOf("image") * 1000) / hz, imageMs, 500 / hz + 1e-9);
        assert.equal(log[1].frames, screen.framesOf("image"));
        assert.equal(mistimed(phases, log, interval), false);
      }
    });
  }
}

test("the refresh rate is measured again when the window moves to another monitor", () => {
  const screen = new Screen(60);
  for (const [hz, frames] of [
    [60, 12],
    [144, 29],
    [75, 15],
  ]) {
    screen.hz = hz;
    screen.refresh(45);
    near(1000 / screen.play(masked()).interval, hz, 0.01);
    assert.equal(screen.framesOf("image"), frames);
  }
});

test("dropped frames do not slow the measured refresh rate", () => {
  const gaps = Array.from({ length: 40 }, (_, at) => ([1, 2, 3][at % 3] * 1000) / 60);
  near(refreshInterval(gaps), 1000 / 60, 1e-9);
});

test("frames that are stamped late do not speed up the measured refresh rate", () => {
  // From the worst stretches of a log in WebKitGTK, whose frames come every 16.3 ms.
  const logged = `16 18 17 1 15 13 1 12 17 8 18 16 16 19 14 16 18 16 16 17 16 16 19 14 17 17 15 16
    4 16 15 4 11 15 3 27 6 11 9 13`;
  near(refreshInterval(logged.split(/\s+/).map(Number)), 16.3, 0.4);
});

test("frames dropped in fixation or under a still image are counted and spoil nothing", () => {
  const screen = new Screen(60);
  const phases = masked();
  const { phases: log, interval } = screen.play(phases, [3, 4, 35]);
  assert.equal(screen.framesOf("image"), 12);
  assert.deepEqual(
    log.map((entry) => entry.dropped_frames),
    [2, 1, 0, 0],
  );
  assert.equal(mistimed(phases, log, interval), false);
});

test("an image that outstays its time is logged as it was, and spoils the trial", () => {
  const screen = new Screen(60);
  const phases = masked();
  const { phases: log, interval } = screen.play(phases, [42]);
  assert.deepEqual([screen.framesOf("image"), log[1].frames], [13, 13]);
  near(log[1].duration_ms, 216.67, 0.01);
  assert.equal(mistimed(phases, log, interval), true);
});

test("a draw that misses its own frame spoils a brief image, but a search only if very late", () => {
  const entry = (late) => ({
    frames: 12,
    planned_frames: 12,
    frame_time_ms: 0,
    draw_time_ms: late,
  });
  const image = [{ stimulus: true, exact: true }, {}];
  assert.equal(mistimed(image, [entry(20), entry(1)], 16.67), true);
  assert.equal(mistimed(image, [entry(1), entry(20)], 16.67), true);
  assert.equal(mistimed([{}, { stimulus: true }], [entry(90), entry(20)], 16.67), false);
  assert.equal(mistimed([{}, { stimulus: true }], [entry(1), entry(40)], 16.67), true);
});

for (const [rendering, spoils] of [
  [{ image: 20 }, true],
  [{ mask: 14 }, true],
  [{ image: 12 }, false],
  [{ image: 11, mask: 13 }, false],
  [{ image: 14, mask: 22 }, false],
]) {
  test(`rendering of ${JSON.stringify(rendering)} ms spoils a brief image: ${spoils}`, () => {
    const screen = Object.assign(new Screen(60), { rendering });
    const phases = masked();
    const { phases: log, interval } = screen.play(phases);
    assert.equal(log[1].frames, 12);
    assert.equal(mistimed(phases, log, interval), spoils);
  });
}

test("every image of 1,664 trials is released when its trial ends", () => {
  const screen = new Screen(60);
  for (let trial = 0; trial < 1664; trial++) {
    const phases = [phase("image", 17), phase("mask", 17)];
    screen.play(phases);
    assert.deepEqual(
      imagesOf(phases).map((image) => image.closed),
      [true, true],
    );
  }
});

test("a worker on a 15 ms timer is not taken for a 60 Hz screen", () => {
  assert.equal(sameRefresh(15, 16.667), false);
  assert.equal(sameRefresh(16, 16.667), false);
  assert.equal(sameRefresh(16.65, 16.667), true);
});

test("the clock offset is found although every round trip was slow one way", () => {
  const trips = [
    { sent: 100, remote: 100.1 - 40, received: 130 },
    { sent: 200, remote: 229.9 - 40, received: 230 },
  ];
  near(clockOffset(trips), 40, 1e-9);
});

test("the clock's resolution is its smallest step", () => {
  let calls = 0;
  assert.equal(
    clockResolution(() => Math.floor(calls++ / 7) * 2),
    2,
  );
});

function begin(screen) {
  const trial = new Trial(screen.stage, masked());
  const disturbances = new Set();
  return { trial, disturbances, outcome: trial.run(disturbances, () => {}) };
}

test("RT runs from the onset frame to the event's timestamp, however late it is heard", async () => {
  const screen = new Screen(60);
  const { trial, outcome } = begin(screen);
  screen.refresh(31);
  const onset = screen.time;
  screen.refresh(50);
  trial.offer("dog", onset + 612.5);
  screen.refresh();
  const { response, rt_ms, spoiled } = await outcome;
  assert.deepEqual([response, spoiled], ["dog", []]);
  near(rt_ms, 612.5, 0.01);
});

test("answers from before the buttons appear or after they go are no answers", async () => {
  const screen = new Screen(60);
  const { trial, outcome } = begin(screen);
  screen.refresh(31);
  const onset = screen.time;
  screen.refresh(30);
  trial.offer("early", onset + 399);
  screen.refresh(90);
  trial.offer("late", onset + 1901);
  const { response, rt_ms, timing } = await outcome;
  assert.deepEqual([response, rt_ms], [null, null]);
  assert.deepEqual(
    timing.phases.map(({ frames }) => frames),
    [30, 12, 12, 90],
  );
});

test("a hidden page, which gets no frames, still ends its trial as spoiled", async () => {
  const screen = new Screen(60);
  const { disturbances, outcome } = begin(screen);
  screen.refresh(35);
  disturbances.add("lost_focus");
  screen.stage.end("abort");
  const { spoiled, timing } = await outcome;
  assert.deepEqual([spoiled, timing.lost_focus, screen.image], [["lost_focus"], true, null]);
});
