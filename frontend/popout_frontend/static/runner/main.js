/** One visit to a study's link, from the device check to the last screen. */

import { Api } from "./api.js";
import { Ending } from "./ending.js";
import { askLaboratoryId, enrol, readLink, seatName } from "./enrolment.js";
import { farewell, withdrawal } from "./farewell.js";
import { Network, Refusal } from "./network.js";
import { closingCounts } from "./order.js";
import { Outbox } from "./outbox.js";
import { byId, Screens } from "./screens.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";
import { openDatabase, Store } from "./store.js";
import { suitable, Viewing } from "./viewing.js";

/** @type {import("./protocol.js").Study} */
const study = JSON.parse(byId("study").textContent ?? "");
const screens = new Screens(study.texts);
const arrival = readLink();
const network = new Network(fetch.bind(window), window);
const stop = new AbortController();

network.onCut = (/** @type {boolean} */ cut) => {
  byId("offline").hidden = !cut;
};
addEventListener("hashchange", () => location.reload());
// Back can revive a frozen page, whose run is long out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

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
 * Deliver what other people left in this browser, as on a laboratory's shared computer. A trial
 * without timing may be under way in another tab, and is left to that tab.
 * @param {Store} store
 * @param {import("./store.js").Row[]} rows
 */
function deliverForOthers(store, rows) {
  const unheeded = { onReceipt() {}, onFailure() {} };
  for (const token of new Set(rows.map((row) => row.token))) {
    const finished = rows.filter((row) => row.token === token && row.record.timing);
    const { upload } = new Api(new Network(fetch.bind(window), window), token);
    new Outbox(token, store, upload, unheeded).send(finished.map((row) => row.record));
  }
}

/**
 * The session's outbox, with whatever an earlier page left in it already delivered.
 * @param {string} token
 * @param {Store} store
 * @param {Api} api
 */
async function openOutbox(token, store, api) {
  const outbox = new Outbox(token, store, api.upload, {
    onReceipt() {},
    onFailure: (error) => stop.abort(error),
  });
  const rows = await store.rows();
  deliverForOthers(
    store,
    rows.filter((row) => row.token !== token),
  );
  outbox.send(rows.filter((row) => row.token === token).map((row) => row.record));
  await outbox.flush();
  // A replaced page must not take a run number, which would stop the newer one.
  stop.signal.throwIfAborted();
  return outbox;
}

/**
 * @param {string} token
 * @param {Store} store
 * @param {import("./paradigm.js").Paradigm} paradigm
 * @param {Promise<Stage>} staging
 */
async function runSession(token, store, paradigm, staging) {
  const api = new Api(network, token);
  const outbox = await openOutbox(token, store, api);
  const { run, status, preview, plan, history, exit } = await api.openRun(environment());
  byId("preview").hidden = !preview;
  if (status !== "withdrawn") offerWithdrawal(token, store, api);
  if (!plan) return new Ending(status, exit);

  outbox.listener.onReceipt = (receipt) => {
    if (receipt.status === "withdrawn") stop.abort(new Ending("withdrawn"));
    else if (receipt.newest_run > run) stop.abort(new Ending("replaced"));
  };
  // The server has not seen these, but the participant has.
  for (const record of outbox.refused) history.push({ ...record, spoiled: true, correct: null });
  const viewing = new Viewing(study, screens, store);
  const equipment = { api, outbox, screens, viewing, stage: await staging, stopped: stop.signal };
  await new Session({ run, plan, history }, paradigm, equipment).runToEnd();

  screens.show("saving", { buttons: [] });
  await outbox.flush();
  const closed = await api.close(closingCounts(history));
  return new Ending(closed.status === "active" ? "incomplete" : closed.status, closed.exit);
}

/**
 * @param {string} token
 * @param {Store} store
 * @param {Api} api
 */
async function offerWithdrawal(token, store, api) {
  await withdrawal();
  // Screens of its own, because withdrawing may follow what was to be the last one.
  const after = new Screens(study.texts);
  stop.abort(null);
  screens.show("withdrawing", { buttons: [], last: true });
  after.show("withdrawing", { buttons: [] });
  try {
    const exit = await api.withdraw();
    // A tab that has been replaced cannot write, and leaves this to the newer one.
    await store.erase(token).catch(() => {});
    farewell(new Ending("withdrawn", exit), study, after);
  } catch (error) {
    farewell(error, study, after);
  }
}

async function visit() {
  /** @type {import("./paradigm.js").Paradigm} */
  const paradigm = await import(`./paradigms/${study.paradigm}.js`);
  const database = await openDatabase().catch(() => null);
  if (!database || !suitable(study, paradigm.needsKeyboard)) return new Ending("unsuitable");
  const staging = Stage.open(/** @type {HTMLCanvasElement} */ (byId("canvas")));
  if (study.entry === "laboratory" && !arrival.key) {
    arrival.laboratory_id = await askLaboratoryId(screens);
  }
  const replaced = () => stop.abort(new Ending("replaced"));
  const store = await Store.claim(database, seatName(study, arrival), replaced);
  let { token } = store.seat;
  if (!token) {
    const client_key = store.seat.clientKey;
    token = await enrol(study, { ...arrival, client_key }, screens, new Api(network));
    await store.remember({ token });
  }
  screens.show("starting", { buttons: [] });
  return runSession(token, store, paradigm, staging).catch(async (error) => {
    // The experimenter has deleted the session, so a reload should begin a new one.
    if (error instanceof Refusal && error.status === 401) {
      await store.remember({ token: undefined });
    }
    throw error;
  });
}

const stopped = new Promise((resolve) => {
  stop.signal.addEventListener("abort", () => resolve(stop.signal.reason));
});
const cause = await Promise.race([visit().catch((error) => error), stopped]);
if (cause instanceof Ending && ["declined", "unsuitable"].includes(cause.reason)) {
  const reason = cause.reason === "declined" ? "no_consent" : "unsuitable_device";
  cause.exit = await new Api(network)
    .turnAway(study.code, { ...arrival, reason })
    .catch(() => null);
}
if (cause) farewell(cause, study, screens);
