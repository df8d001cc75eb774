/** From the link to a session: consent, and the study's questions. */

import { Api } from "./api.js";
import { Ending } from "./ending.js";
import { Refusal } from "./network.js";
import { element, linkedParagraphs, NOT_BLANK } from "./screens.js";

/**
 * @import {Arrival, Question} from "./protocol.js"
 * @import {Screens} from "./screens.js"
 */

const REFUSALS = ["not_open", "full", "bad_link", "missing_id", "already_taken_part", "too_many"];

/** @param {Question} question */
function field({ kind, choices, required, minimum, maximum }) {
  const limits = { min: minimum ?? "", max: maximum ?? "", step: "any" };
  if (kind === "number") return element("input", { type: kind, ...limits, required });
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
 * The server's reasons for turning someone away each have a screen.
 * @param {unknown} error
 * @returns {never}
 */
function explain(error) {
  const explained = error instanceof Refusal && REFUSALS.includes(String(error.code));
  throw explained ? new Ending(String(error.code)) : error;
}

/**
 * @param {string} code
 * @param {Arrival} arrival
 * @param {"declined" | "unsuitable"} ending
 * @param {Api} api
 */
async function turnedAway(code, arrival, ending, api) {
  const reason = ending === "declined" ? "no_consent" : "unsuitable_device";
  return new Ending(ending, await api.turnAway(code, { ...arrival, reason }).catch(explain));
}

/**
 * The ending in a browser that may store nothing, and so can run no session.
 * @param {string} code
 * @param {Arrival} arrival
 * @param {Api} api
 */
export async function withoutStorage(code, arrival, api) {
  const token = (await api.arrive(code, arrival).catch(() => null))?.token;
  if (!token) return turnedAway(code, arrival, "unsuitable", api);
  const { status, exit } = await new Api(api.network, token).standing();
  return status === "active" ? new Ending("unsuitable") : Ending.of(status, exit);
}

/**
 * The server says who this is before consent is shown, and again whenever that may have changed.
 * @param {string} code
 * @param {Arrival} arrival
 * @param {boolean} isSuitable
 * @param {Screens} screens
 * @param {Api} api
 * @returns {Promise<{token: string, isNew: boolean}>}
 */
export async function enrol(code, arrival, isSuitable, screens, api) {
  /** @type {{form: string, error: Refusal} | undefined} */
  let refused;
  for (;;) {
    const { token, study } = await api.arrive(code, arrival).catch(explain);
    if (token) return { token, isNew: false };
    if (!isSuitable) throw await turnedAway(code, arrival, "unsuitable", api);
    const form = JSON.stringify([study.consent, study.questions]);
    if (form === refused?.form) throw refused.error;
    Object.assign(screens.texts, study.texts);
    const changed = element("p", { className: "prompt" }, screens.text("consent.changed"));
    const text = element(
      "section",
      { className: "consent" },
      ...linkedParagraphs(study.consent.text),
    );
    const choice = await screens.show("consent", {
      text: study.visits.count > 1 ? "consent.visits" : undefined,
      values: { title: study.title, minutes: study.minutes, ...study.visits },
      extras: refused ? [changed, text] : [text],
      buttons: ["agree", "decline"],
    });
    if (choice === "decline") {
      // They may have begun in another browser while this one stood open.
      const found = await api.arrive(code, arrival).catch((error) => error);
      if (found.token || found.code === "already_taken_part") throw new Ending("agreed_elsewhere");
      throw await turnedAway(code, arrival, "declined", api);
    }
    const answers = await ask(study.questions, screens);
    screens.show("starting", { buttons: [] });
    try {
      const request = { ...arrival, consent_version: study.consent.version, answers };
      return { token: (await api.start(code, request)).token, isNew: true };
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 422)) explain(error);
      refused = { form, error };
    }
  }
}
