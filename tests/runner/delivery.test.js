import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { Images } from "#runner/images.js";
import { Network, Refusal } from "#runner/network.js";
import { Outbox } from "#runner/outbox.js";

/** Timers that run only when told to. */
class Timers {
  now = 0;
  #due = new Set();

  setTimeout(run, ms) {
    const timer = { run, at: this.now + ms };
    this.#due.add(timer);
    return timer;
  }

  clearTimeout(timer) {
    this.#due.delete(timer);
  }

  async advance(ms) {
    for (const end = this.now + ms; this.now < end; this.now += 100) {
      for (const timer of this.#due)
        if (timer.at <= this.now && this.#due.delete(timer)) timer.run();
      await setImmediate();
    }
  }
}

const json = async (body) => JSON.parse(await body.text());

/** An outbox, and a server behind a link on which `fault` may answer or throw in its stead. */
function connect(fault) {
  const [timers, stored, arrived] = [new Timers(), new Set(), []];
  const network = new Network(async (_url, { body }) => {
    const seqs = body.map(({ seq }) => seq);
    const answer = await fault({ seqs, timers });
    if (!answer) arrived.push(...seqs);
    return answer ?? Response.json({});
  }, timers);
  const store = {
    put: async ({ record }) => stored.add(record.seq),
    remove: async (_token, records) => records.map(({ seq }) => stored.delete(seq)),
  };
  const upload = (body) => network.ask("trials", { body }, json);
  const outbox = new Outbox("token", store, upload, { onReceipt() {}, onFailure: assert.fail });
  return { outbox, timers, stored, arrived };
}

test("after 60 s offline every trial arrives, in order", async () => {
  const { outbox, timers, stored, arrived } = connect(({ timers }) => {
    if (timers.now < 60_000) throw new TypeError("Failed to fetch");
  });
  for (let seq = 0; seq < 120; seq++) {
    await outbox.add({ seq });
    await timers.advance(400);
  }
  assert.deepEqual([stored.size, arrived.length], [120, 0]);
  await timers.advance(18_000);
  assert.deepEqual([stored.size, arrived], [0, [...Array(120).keys()]]);
});

for (const [name, answer] of Object.entries({
  "a dropped connection": () => Promise.reject(new TypeError("Failed to fetch")),
  "a 503": () => new Response("", { status: 503 }),
  "a 429": () => new Response("", { status: 429 }),
  "a Wi-Fi login page": () => new Response("<html>Sign in</html>"),
})) {
  test(`${name} keeps the trial in the store, and it is sent again`, async () => {
    const { outbox, timers, stored, arrived } = connect(({ timers }) =>
      timers.now < 500 ? answer() : null,
    );
    await outbox.add({ seq: 0 });
    await timers.advance(400);
    assert.equal(stored.size, 1);
    await timers.advance(3000);
    assert.deepEqual([stored.size, arrived], [0, [0]]);
  });
}

test("a refused trial holds up no other, stays stored, and is tried again at the end", async () => {
  let blocked = 1;
  const { outbox, timers, stored, arrived } = connect(({ seqs }) =>
    seqs.includes(blocked) ? new Response("Blocked", { status: 403 }) : null,
  );
  await Promise.all([0, 1, 2, 3].map((seq) => outbox.add({ seq })));
  await timers.advance(3000);
  assert.deepEqual([arrived, [...stored]], [[0, 2, 3], [1]]);
  blocked = null;
  await outbox.flush();
  assert.deepEqual([arrived, stored.size], [[0, 2, 3, 1], 0]);
});

test("a reserved trial is stored but not sent", async () => {
  const { outbox, stored, arrived } = connect(() => null);
  await outbox.reserve({ seq: 0 });
  await outbox.flush();
  assert.deepEqual([[...stored], arrived], [[0], []]);
});

/** A download of ten bytes, one every `gap` ms; the gap may differ from try to try. */
function trickle(gaps) {
  const [timers, progress] = [new Timers(), []];
  const network = new Network(async (_url, { signal }) => {
    const gap = gaps.shift();
    let sent = 0;
    const body = new ReadableStream({
      start: (stream) => signal.addEventListener("abort", () => stream.error(signal.reason)),
      async pull(stream) {
        await new Promise((resolve) => timers.setTimeout(resolve, gap));
        if (sent++ < 10) stream.enqueue(new Uint8Array(1));
        else stream.close();
      },
    });
    return new Response(body, { headers: { "Content-Length": "10" } });
  }, timers);
  const size = network.ask(
    "images",
    {},
    async (body) => body.size,
    (f) => progress.push(f),
  );
  return { timers, progress, size };
}

test("a slow download that keeps moving finishes, with progress", async () => {
  const { timers, progress, size } = trickle([15_000]);
  await timers.advance(170_000);
  assert.equal(await size, 10);
  assert.deepEqual(progress, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]);
});

test("a download that has stalled is begun again", async () => {
  const { timers, size } = trickle([Infinity, 100]);
  await timers.advance(25_000);
  assert.equal(await size, 10);
});

test("a refusal is not asked again, and carries the server's reason", async () => {
  const error = { code: "full", message: "The study is full." };
  const network = new Network(async () => Response.json({ error }, { status: 409 }), new Timers());
  await assert.rejects(network.ask("", {}, json), new Refusal(409, error));
});

test("a bundle is split at its lengths, and one cut short is not accepted", async () => {
  const bundle = new Blob([new Uint8Array([2, 0, 0, 0]), "ab", new Uint8Array([1, 0, 0, 0]), "c"]);
  const { files } = await Images.unpack(bundle);
  assert.deepEqual(await Promise.all(files.map((file) => file.text())), ["ab", "c"]);
  await assert.rejects(Images.unpack(bundle.slice(0, 10)), /cut short/);
});
