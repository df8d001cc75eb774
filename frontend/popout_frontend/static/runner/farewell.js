/** The last screen, whatever the reason, and the way to withdraw. */

import { Ending } from "./ending.js";
import { byId, element, paragraphs } from "./screens.js";

/** Endings that a reload may mend. */
const RETRIED = ["replaced", "missing_image", "storage_failed", "incomplete", "failed"];
const DEBRIEFED = ["complete", "screened_out", "withdrawn"];

/**
 * @param {unknown} cause
 * @param {import("./protocol.js").Study} study
 * @param {import("./screens.js").Screens} screens
 */
export async function farewell(cause, study, screens) {
  const { reason, exit } = cause instanceof Ending ? cause : new Ending("failed");
  if (document.fullscreenElement) document.exitFullscreen();
  /** @type {Node[]} */
  const extras = DEBRIEFED.includes(reason) ? paragraphs(study.debrief) : [];
  if (reason === "failed") {
    console.error(cause);
    extras.push(element("pre", {}, String(cause)));
  }
  if (exit?.code) {
    const code = element("output", {}, exit.code);
    extras.push(element("label", { className: "code" }, screens.text("exit.code"), code));
  }
  if (exit?.url) {
    const link = { href: exit.url, className: "button", rel: "noreferrer" };
    extras.push(element("a", link, screens.text("exit.link")));
  }
  const next = study.entry === "laboratory" ? ["next_participant"] : [];
  await screens.show(reason, {
    extras,
    buttons: RETRIED.includes(reason) ? ["reload"] : next,
    last: true,
  });
  location.reload();
}

/**
 * Show the link to withdraw. Resolves if the participant uses it, and confirms.
 * @returns {Promise<void>}
 */
export function withdrawal() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("withdrawal"));
  const link = byId("withdraw");
  link.hidden = false;
  link.onclick = () => dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.returnValue !== "withdraw") return;
      link.hidden = true;
      resolve();
    };
  });
}
