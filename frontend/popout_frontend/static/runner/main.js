/** One visit to a study's link, from finding out who this is to the last screen. */

import { Api } from "./api.js";
import { openOutbox, runSession } from "./delivery.js";
import { Ending, goesOn } from "./ending.js";
import { enrol, withoutStorage } from "./enrolment.js";
import { farewell } from "./farewell.js";
import { identify, readLink } from "./identity.js";
import { Network, Refusal } from "./network.js";
import { byId, Screens } from "./screens.js";
import { Sharing } from "./sharing.js";
import { Stage } from "./stage.js";
import { openDatabase, Store, Withdrawals } from "./store.js";
import { suitable, Viewing } from "./viewing.js";
import { askedToWithdraw, deliverWithdrawal } from "./withdrawal.js";

/**
 * @import {Paradigm} from "./paradigm.js"
 * @import {Standing} from "./protocol.js"
 * @import {Equipment} from "./session.js"
 */

/** @type {import("./protocol.js").Study} */
const study = JSON.parse(byId("study").textContent ?? "");
const screens = new Screens(study.texts);
const arrival = readLink();
const network = new Network(fetch.bind(window), window);
const stop = new AbortController();
/** @type {import("./farewell.js").Parting} */
const parting = { study, screens };

network.onCut = (/** @type {boolean} */ cut) => {
  byId("offline").hidden = !cut;
};
addEventListener("hashchange", () => location.reload());
// Back can revive a frozen page, whose run is long out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/**
 * Null if the session was deleted, or the link that led to it has ended.
 * @param {string} token
 * @param {string} [clientKey]
 */
function standingOf(token, clientKey) {
  return new Api(network, token).standing(clientKey).catch((error) => {
    if (error instanceof Refusal && error.status === 401) return null;
    throw error;
  });
}

/** @param {string} token */
const isUnderWay = async (token) => goesOn((await standingOf(token))?.status);

/**
 * Take the visitor to their session, by way of consent if they have none.
 * @param {Store} store
 * @param {boolean} isSuitable
 */
async function enter(store, isSuitable) {
  const { token: known, clientKey } = store.visitor;
  const standing = known && (await standingOf(known, clientKey));
  if (standing) return { token: known, standing, isNew: false };
  await store.remember({ token: undefined });
  const { token, isNew } = await enrol(study.code, arrival, isSuitable, screens, new Api(network));
  await store.remember({ token });
  return { token, standing: await new Api(network, token).standing(clientKey), isNew };
}

/**
 * @param {Standing} standing
 * @param {Withdrawals} withdrawals
 * @param {Api} api
 * @param {Sharing} sharing
 */
async function offerWithdrawal(standing, withdrawals, api, sharing) {
  await askedToWithdraw(standing, screens);
  // Screens of its own, because withdrawing may follow what was to be the last one.
  const after = new Screens(study.texts);
  stop.abort(null);
  screens.freeze();
  await withdrawals.add(api.token).catch(() => {}); // a full disk must not stand in its way
  after.show("withdrawing", { buttons: [] });
  const cause = await deliverWithdrawal(withdrawals, api).then(
    async (exit) => {
      parting.makeWay = await sharing.part(true);
      return new Ending("withdrawn", exit);
    },
    (error) => error,
  );
  farewell(cause, { ...parting, screens: after });
}

/**
 * @param {Standing} standing
 * @param {Paradigm} paradigm
 * @param {Omit<Equipment, "stage">} equipment
 * @param {Promise<Stage> | null} staging Null on a device that will not do.
 */
async function takePart(standing, paradigm, equipment, staging) {
  if (standing.status !== "active") return Ending.of(standing.status, standing.exit);
  try {
    if (staging) return await runSession(paradigm, { ...equipment, stage: await staging }, stop);
    const buttons = standing.may_withdraw ? ["leave"] : [];
    await screens.show("unsuitable", { text: "unsuitable.under_way", buttons });
  } catch (error) {
    if (!(error instanceof Ending && error.reason === "unsuitable")) throw error;
  }
  await equipment.outbox.flush();
  if (!standing.may_withdraw) return new Ending("unsuitable", null, "unsuitable.under_way");
  await equipment.api.leave();
  const { status, exit } = await equipment.api.standing();
  return Ending.of(status, exit);
}

async function visit() {
  /** @type {Paradigm} */
  const paradigm = await import(`./paradigms/${study.paradigm}.js`);
  const database = await openDatabase().catch(() => null);
  if (!database) return withoutStorage(study.code, arrival, new Api(network));
  const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  const needsKeyboard = paradigm.needsKeyboard || study.needs_keyboard;
  const staging = suitable(study, needsKeyboard) ? Stage.open(canvas) : null;
  const withdrawals = new Withdrawals(database);
  for (const token of await withdrawals.waiting()) {
    await deliverWithdrawal(withdrawals, new Api(network, token)).catch(() => {});
  }

  const identity = await identify(database, study, arrival, screens, isUnderWay);
  const store = await Store.claim(database, identity.name, () =>
    stop.abort(new Ending("replaced")),
  );
  const sharing = new Sharing(identity, store, screens);
  Object.assign(arrival, { laboratory_id: identity.typed, client_key: store.visitor.clientKey });
  parting.makeWay = await sharing.part(false);
  const { token, standing, isNew } = await enter(store, staging !== null).catch(async (error) => {
    if (identity.typed && !store.visitor.token && error instanceof Ending) await sharing.part(true);
    throw error;
  });
  screens.show("starting", { buttons: [] });
  const api = new Api(network, token);
  const forgets = identity.typed && isNew && study.visits.count === 1;
  const gone = forgets ? await store.forgetOtherIds() : [];
  const outbox = await openOutbox(store, api, stop, gone);
  if (identity.typed && !goesOn(standing.status)) {
    parting.makeWay = await sharing.part(true);
    return new Ending("already_taken_part");
  }
  if (!sharing.vouchesFor(token, isNew)) standing.may_withdraw = false;
  byId("preview").hidden = !standing.preview;
  if (standing.status !== "withdrawn") offerWithdrawal(standing, withdrawals, api, sharing);

  const viewing = new Viewing(study, screens, store);
  /** @type {Equipment["greet"]} */
  const greet = (progress) => sharing.greet(progress, isNew);
  const equipment = { api, outbox, screens, viewing, greet, stopped: stop.signal };
  const ending = await takePart(standing, paradigm, equipment, staging);
  if (ending.exit) Object.assign(standing, { status: ending.reason, exit: ending.exit });
  parting.makeWay = await sharing.part(ending.exit !== null && !goesOn(ending.reason));
  // Only once, or Back would not bring them back to the debrief and the way to withdraw.
  if (!store.visitor.sentBack) {
    parting.sendBack = async (url) => {
      await store.remember({ sentBack: true }).catch(() => {});
      location.assign(url);
    };
  }
  return ending;
}

const stopped = new Promise((resolve) => {
  stop.signal.addEventListener("abort", () => resolve(stop.signal.reason));
});
const cause = await Promise.race([visit().catch((error) => error), stopped]);
const isUnknown = cause instanceof Refusal && cause.status === 401;
if (cause) farewell(isUnknown ? new Ending("unknown") : cause, parting);
