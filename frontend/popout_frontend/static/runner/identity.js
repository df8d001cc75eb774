/** Which of the people who may share this browser has opened the link. */

import { element, NOT_BLANK } from "./screens.js";
import { visitorsOf } from "./store.js";

/**
 * @import {Arrival, Study} from "./protocol.js"
 * @import {Screens} from "./screens.js"
 *
 * @typedef {object} Identity
 * @property {string} name Under which the store keeps them.
 * @property {"link" | "typed" | "browser"} by What tells them from others: the link, an ID that
 *   they typed, or nothing but this browser.
 * @property {string} [typed]
 */

const RECRUITERS_IDS = ["PROLIFIC_PID", "survey_code"];

/** @returns {Arrival} */
export function readLink() {
  return {
    key: new URLSearchParams(location.hash.slice(1)).get("key"),
    params: Object.fromEntries(new URLSearchParams(location.search)),
  };
}

/** @param {string} id */
const caseless = (id) => id.toUpperCase().toLowerCase();

/** @param {[string, string][]} params */
function recruitersId(params) {
  const ids = params.filter(([name]) => RECRUITERS_IDS.includes(name));
  return caseless(String(ids.sort()));
}

/**
 * Asked at every page load, so that nobody carries on the last person's session.
 * @param {Screens} screens
 * @param {boolean} optional
 */
async function askLaboratoryId(screens, optional) {
  const input = element("input", { required: true, maxLength: 100, pattern: NOT_BLANK });
  const label = element("label", {}, screens.text("laboratory.label"), input);
  const buttons = optional ? ["continue", "no_id"] : ["continue"];
  const choice = await screens.show("laboratory", { extras: [label], buttons });
  return choice === "continue" ? input.value.trim() : null;
}

/**
 * The study's way in may have changed since they began, so it decides only who a newcomer is.
 * @param {IDBDatabase} database
 * @param {Study} study
 * @param {Arrival} link
 * @param {Screens} screens
 * @param {(token: string) => Promise<boolean>} isUnderWay
 * @returns {Promise<Identity>}
 */
export async function identify(database, { code, entry }, { key, params }, screens, isUnderWay) {
  const known = (await visitorsOf(database, code))
    .map(([name, { token = "" }]) => {
      const [, ownKey, typed, ownParams] = JSON.parse(name);
      return { name, token, key: ownKey, typed, recruited: ownParams && recruitersId(ownParams) };
    })
    .filter((one) => one.key === key);
  /** @type {(typed: string | null, recruited?: [string, string][]) => string} */
  const nameOf = (typed, recruited) => JSON.stringify([code, key, typed, recruited ?? false]);
  if (key) return { name: known[0]?.name ?? nameOf(null), by: "link" };

  const query = Object.entries(params).sort();
  const recruited = known.find((one) => one.recruited && one.recruited === recruitersId(query));
  if (recruited) return { name: recruited.name, by: "link" };
  const anonymous = known.find((one) => !one.typed && !one.recruited);
  if (anonymous && (await isUnderWay(anonymous.token))) {
    return { name: anonymous.name, by: "browser" };
  }

  const atLaboratory = known.filter((one) => one.typed);
  let asks = entry === "laboratory";
  for (const one of atLaboratory) asks ||= await isUnderWay(one.token);
  const typed = asks && (await askLaboratoryId(screens, entry !== "laboratory"));
  if (typed) {
    const same = atLaboratory.find((one) => caseless(one.typed) === caseless(typed));
    if (same || entry === "laboratory") {
      return { name: same?.name ?? nameOf(caseless(typed)), by: "typed", typed };
    }
  }
  if (entry === "prolific" || entry === "sona") return { name: nameOf(null, query), by: "link" };
  return { name: nameOf(null), by: "browser" };
}
