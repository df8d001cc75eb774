/** Running a session to its end, and seeing that the server gets all of it. */

import { Api } from "./api.js";
import { Ending } from "./ending.js";
import { Network } from "./network.js";
import { closingCounts } from "./order.js";
import { Outbox } from "./outbox.js";
import { Session } from "./session.js";

/** @import {Store} from "./store.js" */

function environment() {
  return {
    user_agent: navigator.userAgent.slice(0, 500),
    screen_width: screen.width,
    screen_height: screen.height,
    device_pixel_ratio: devicePixelRatio,
    cross_origin_isolated: crossOriginIsolated,
  };
}

/**
 * Deliver what other people left in this browser, as on a laboratory's shared computer.
 * @param {Store} store
 * @param {import("./store.js").Row[]} rows
 */
function deliverForOthers(store, rows) {
  const unheeded = { onReceipt() {}, onFailure() {} };
  for (const token of new Set(rows.map((row) => row.token))) {
    const own = rows.filter((row) => row.token === token);
    const { upload } = new Api(new Network(fetch.bind(window), window), token);
    new Outbox(token, store, upload, unheeded).send(own.map((row) => row.record));
  }
}

/**
 * The session's outbox, with whatever an earlier page left in it already delivered.
 * @param {Store} store
 * @param {Api} api
 * @param {AbortController} stop
 * @param {unknown[]} gone The tokens of those whom the browser has just forgotten.
 */
export async function openOutbox(store, api, stop, gone) {
  const outbox = new Outbox(api.token, store, api.upload, {
    onReceipt() {},
    onFailure: (error) => stop.abort(error),
  });
  const rows = await store.rows();
  // A trial without timing may be under way in another tab, and is left to that tab.
  const left = rows.filter(({ token, record }) => record.timing || gone.includes(token));
  deliverForOthers(
    store,
    left.filter((row) => row.token !== api.token),
  );
  outbox.send(rows.filter((row) => row.token === api.token).map((row) => row.record));
  await outbox.flush();
  // A replaced page must not take a run number, which would stop the newer one.
  stop.signal.throwIfAborted();
  return outbox;
}

/**
 * One run: the trials that are left, and the close. Null if the server wants more.
 * @param {import("./paradigm.js").Paradigm} paradigm
 * @param {import("./session.js").Equipment} equipment
 * @param {AbortController} stop
 */
async function runOnce(paradigm, equipment, stop) {
  const { api, outbox, screens } = equipment;
  const { run, status, plan, history, refused, exit } = await api.openRun(environment());
  if (!plan) return Ending.of(status, exit);
  outbox.listener.onReceipt = (receipt) => {
    if (receipt.status === "withdrawn" || receipt.status === "full") {
      stop.abort(Ending.of(receipt.status));
    } else if (receipt.newest_run > run) stop.abort(new Ending("replaced"));
  };
  const session = new Session({ run, plan, history }, paradigm, equipment);
  // What an earlier page could not get past a proxy stays in the store, for another day.
  await session.writeOff([...refused, ...outbox.refused.splice(0)]);
  const before = history.length;
  await session.runToEnd();

  screens.show("saving", { buttons: [] });
  await outbox.flush();
  let closed = await api.close(closingCounts(history));
  if (closed.missing) {
    // A server that was restored from a backup has lost what it acknowledged.
    await outbox.sendAgain();
    closed = await api.close(closingCounts(history));
  }
  if (closed.status !== "active") return Ending.of(closed.status, closed.exit);
  return outbox.refused.length || history.length === before ? new Ending("incomplete") : null;
}

/**
 * @param {import("./paradigm.js").Paradigm} paradigm
 * @param {import("./session.js").Equipment} equipment
 * @param {AbortController} stop
 */
export async function runSession(paradigm, equipment, stop) {
  const ending = await runOnce(paradigm, equipment, stop);
  if (ending) return ending;
  // The next run learns from the server which slots are left.
  location.reload();
  return new Promise(() => {});
}
