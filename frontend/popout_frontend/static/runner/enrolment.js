/** From the link to a session: who this is, consent, and the study's questions. */

import { Ending } from "./ending.js";
import { Refusal } from "./network.js";
import { element, paragraphs } from "./screens.js";

/**
 * @import {Arrival, Question, Study} from "./protocol.js"
 * @import {Screens} from "./screens.js"
 */

const NOT_BLANK = ".*\\S.*";

/** @returns {Arrival} */
export function readLink() {
  return {
    key: new URLSearchParams(location.hash.slice(1)).get("key"),
    params: Object.fromEntries(new URLSearchParams(location.search)),
    laboratory_id: null,
  };
}

/**
 * Asked at every page load, so that nobody carries on the last person's session.
 * @param {Screens} screens
 */
export async function askLaboratoryId(screens) {
  const input = element("input", { required: true, maxLength: 100, pattern: NOT_BLANK });
  const label = element("label", {}, screens.text("laboratory.label"), input);
  await screens.show("laboratory", { extras: [label] });
  return input.value.trim();
}

/**
 * Tells apart the people who may share a browser. An open link's query is only decoration.
 * @param {Study} study
 * @param {Arrival} arrival
 */
export function seatName({ code, entry }, { key, params, laboratory_id }) {
  const recruited = entry === "prolific" || entry === "sona";
  return JSON.stringify([code, key, laboratory_id, recruited && Object.entries(params).sort()]);
}

/** @param {Question} question */
function field({ kind, choices, required }) {
  if (kind === "number") return element("input", { type: kind, step: "any", required });
  if (kind === "text") return element("input", { maxLength: 500, pattern: NOT_BLANK, required });
  const options = ["", ...choices].map((value) => element("option", { value }, value));
  return element("select", { required }, ...options);
}

/**
 * @param {Question[]} questions
 * @param {Screens} screens
 */
async function ask(questions, screens) {
  if (!questions.length) return {};
  const fields = questions.map(field);
  const extras = questions.map(({ prompt, required }, at) => {
    const note = required ? [] : [" ", element("small", {}, screens.text("questions.optional"))];
    return element("label", {}, prompt, ...note, fields[at]);
  });
  await screens.show("questions", { extras });
  return Object.fromEntries(questions.map(({ name }, at) => [name, fields[at].value.trim()]));
}

/**
 * @param {Study} study
 * @param {Arrival & {client_key: string}} arrival
 * @param {Screens} screens
 * @param {import("./api.js").Api} api
 * @returns {Promise<string>} The session's token.
 */
export async function enrol(study, arrival, screens, api) {
  // Only the server can tell whether a key or an ID belongs to someone who is coming back.
  if (study.state !== "open" && study.entry === "open" && !arrival.key)
    throw new Ending(study.state);
  const choice = await screens.show("consent", {
    values: { title: study.title, minutes: study.minutes },
    extras: [element("section", { className: "consent" }, ...paragraphs(study.consent.text))],
    buttons: ["agree", "decline"],
  });
  if (choice === "decline") throw new Ending("declined");
  const answers = await ask(study.questions, screens);
  screens.show("starting", { buttons: [] });
  try {
    const request = { ...arrival, consent_version: study.consent.version, answers };
    return (await api.start(study.code, request)).token;
  } catch (error) {
    const explained = error instanceof Refusal && `${error.code}.title` in study.texts;
    throw explained ? new Ending(String(error.code)) : error;
  }
}
