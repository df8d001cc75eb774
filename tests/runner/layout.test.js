import assert from "node:assert/strict";
import { test } from "node:test";
import { blindSpotDistance, fit, pxPerDeg } from "#runner/geometry.js";
import { ring } from "#runner/paradigms/recognition.js";
import { fillingOrder, positions } from "#runner/paradigms/search.js";
import { generator } from "#runner/random.js";

test("a degree is a centimetre at 57.29 cm", () => {
  assert.equal(pxPerDeg({ pxPerCm: 40, distanceCm: 57.29 }).toFixed(2), "40.00");
});

test("a blind spot 12 cm out puts the eye at 50 cm, whatever one stray reading says", () => {
  assert.equal(Math.round(blindSpotDistance([12, 11.8, 2, 12.1, 12.3])), 50);
});

test("scattered or absurd blind-spot readings give no distance", () => {
  assert.equal(blindSpotDistance([5, 8, 12, 16, 20]), null);
  assert.equal(blindSpotDistance([1, 1, 1, 1, 1]), null);
});

test("21° is shrunk within the limit, then needs a nearer seat, then does not fit", () => {
  const limits = { min_scale: 0.75, min_distance_cm: 35 };
  const on = (heightCm) => fit({ pxPerCm: 50, distanceCm: 57.29 }, 21, 50 * heightCm, limits);
  assert.deepEqual([on(30).scale, on(30).fits], [1, true]);
  assert.deepEqual([on(18).scale.toFixed(3), on(18).fits], ["0.857", true]);
  assert.deepEqual([on(15).fits, on(15).nearerCm], [false, 40]);
  assert.deepEqual([on(11).fits, on(11).nearerCm], [false, 35]);
  assert.deepEqual([on(9).fits, on(9).nearerCm], [false, null]);
});

test("search items are jittered about their cells, evenly and within the limit", () => {
  const grid = { rows: 4, columns: 4, array_deg: 21, jitter_deg: 0.45 };
  const centres = [-7.875, -2.625, 2.625, 7.875];
  const shifts = Array.from({ length: 200 }, (_, slot) =>
    positions(grid, generator(1, slot)),
  ).flatMap((places) =>
    places.flatMap(([x, y], at) => [x - centres[at % 4], y - centres[at >> 2]]),
  );
  assert.equal(Math.max(...shifts.map(Math.abs)).toFixed(2), "0.45");
  assert.ok(Math.abs(shifts.reduce((sum, shift) => sum + shift) / shifts.length) < 0.01);
});

test("any number of buttons fits its square, clear of each other and of the centre", () => {
  for (let count = 2; count <= 32; count++) {
    const buttons = ring(count);
    for (const [at, { x, y, size }] of buttons.entries()) {
      const reach = Math.hypot(x - 50, y - 50);
      assert.ok(size > 12 && reach + size / 2 <= 50 && reach - size / 2 > 10, `${count} buttons`);
      assert.ok(
        buttons.slice(0, at).every((b) => Math.hypot(b.x - x, b.y - y) > size),
        `${count}`,
      );
    }
  }
});

test("sixteen buttons are equally far from the centre", () => {
  assert.equal(new Set(ring(16).map(({ x, y }) => Math.hypot(x - 50, y - 50).toFixed(6))).size, 1);
});

test("a set of any size holds the target, and its sides tell nothing of where that is", () => {
  const isLeft = (cell) => cell % 6 < 3;
  let withTheTarget = 0;
  for (let trial = 0; trial < 600; trial++) {
    const target = trial % 24;
    const order = fillingOrder({ rows: 4, columns: 6 }, target, generator(trial));
    assert.deepEqual([order[0], new Set(order).size], [target, 24]);
    for (let size = 2; size <= 24; size += 2) {
      assert.equal(order.slice(0, size).filter(isLeft).length, size / 2);
    }
    withTheTarget += isLeft(order[2]) === isLeft(target);
  }
  assert.ok(Math.abs(withTheTarget / 600 - 0.5) < 0.06);
});
