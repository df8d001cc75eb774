/** The last screen, whatever the reason, and the way back to the recruiter. */

import { Ending } from "./ending.js";
import { element, linkedParagraphs, pause } from "./screens.js";

/** Endings that a reload may mend. */
const RETRIED = ["replaced", "missing_image", "storage_failed", "incomplete", "unknown", "failed"];
const DEBRIEFED = ["complete", "screened_out", "withdrawn"];
/** Endings after which nothing is due, unless the server gives a code. */
const UNPAID = ["full", "not_open", "too_many", "declined", "unsuitable"];
const LEAST_READING_MS = 5000;
const READING_MS_A_CHARACTER = 80;

/**
 * @typedef {object} Parting
 * @property {import("./protocol.js").Study} study
 * @property {import("./screens.js").Screens} screens
 * @property {() => Promise<unknown>} [makeWay] Readies a shared computer for the next person.
 * @property {(url: string) => unknown} [sendBack] Given if they are to be taken on unasked.
 */

/**
 * Resolves when the debrief has been up for long enough to read, and its end has been in view.
 * @param {string} debrief
 * @param {Element} end
 */
async function seen(debrief, end) {
  const inView = new Promise((resolve) => {
    const watcher = new IntersectionObserver(
      (all) => all.some((one) => one.isIntersecting) && resolve(null),
    );
    watcher.observe(end);
  });
  await Promise.all([inView, pause(LEAST_READING_MS + READING_MS_A_CHARACTER * debrief.length)]);
  while (document.querySelector("dialog[open]")) await pause(1000);
}

/**
 * @param {unknown} cause
 * @param {Parting} parting
 */
export async function farewell(cause, { study, screens, makeWay, sendBack }) {
  const { reason, exit, text } = cause instanceof Ending ? cause : new Ending("failed");
  if (document.fullscreenElement) document.exitFullscreen();
  const retried = RETRIED.includes(reason);
  /** @type {Node[]} */
  const extras = DEBRIEFED.includes(reason) ? linkedParagraphs(study.debrief) : [];
  if (reason === "failed") {
    console.error(cause);
    extras.push(element("pre", {}, String(cause)));
  }
  if (exit?.code) {
    const code = element("output", {}, exit.code);
    extras.push(element("label", { className: "code" }, screens.text("exit.code"), code));
  }
  // SONA has no code: loading its URL is what grants the credit.
  const creditUrl = exit?.code ? null : exit?.url;
  const href = exit?.url ?? (retried ? null : study.recruiter_url);
  if (href) {
    const label = screens.text(creditUrl ? "exit.credit_link" : "exit.link");
    const link = element("a", { href, className: "button", rel: "noreferrer" }, label);
    if (!exit?.url && UNPAID.includes(reason))
      extras.push(element("p", {}, screens.text("exit.no_code")));
    extras.push(link);
    if (creditUrl)
      extras.unshift(element("p", { className: "prompt" }, screens.text("exit.credit")));
    if (creditUrl && sendBack) {
      seen(study.debrief, link).then(() => link.isConnected && sendBack(creditUrl));
    }
  }
  const due = new Date(Date.parse(exit?.next_visit_at ?? "") + 59_999); // never a minute too soon
  const next = makeWay ? ["next_participant"] : [];
  await screens.show(reason, {
    text: creditUrl && reason === "complete" ? "complete.saved" : text,
    values: { time: due.toLocaleString(undefined, { dateStyle: "full", timeStyle: "short" }) },
    extras,
    buttons: retried ? ["reload"] : next,
    last: true,
  });
  if (!retried) await makeWay?.();
  location.reload();
}
