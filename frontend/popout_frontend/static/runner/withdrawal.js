/** Withdrawing: the dialog, and a request that outlasts the page. */

import { goesOn } from "./ending.js";
import { Refusal } from "./network.js";
import { byId, paragraphs } from "./screens.js";

/** @import {Standing} from "./protocol.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("withdrawal"));

// The task's keys are heard on the window, which a modal dialog does not shield.
addEventListener("keydown", (event) => dialog.open && event.stopImmediatePropagation(), true);

/**
 * What withdrawing would do, as the names of texts.
 * @param {Standing} standing
 */
function consequences({ may_withdraw, status, entry, exit }) {
  if (!may_withdraw) return ["withdraw.elsewhere"];
  if (exit?.code || exit?.url) return ["withdraw.text", "withdraw.code_kept"];
  const wouldBePaid = goesOn(status) && (entry === "prolific" || entry === "sona");
  return wouldBePaid ? ["withdraw.text", "withdraw.code_lost"] : ["withdraw.text"];
}

/**
 * Show the link to withdraw. Resolves if the participant uses it, and confirms.
 * @param {Standing} standing Read afresh whenever the dialog opens.
 * @param {import("./screens.js").Screens} screens
 * @returns {Promise<void>}
 */
export function askedToWithdraw(standing, screens) {
  const link = byId("withdraw");
  link.hidden = false;
  link.onclick = () => {
    const { participant, may_withdraw } = standing;
    const texts = consequences(standing).map((name) => screens.text(name, { participant }));
    byId("withdrawal-text").replaceChildren(...texts.flatMap(paragraphs));
    byId("withdrawal-confirm").hidden = !may_withdraw;
    dialog.showModal();
  };
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.returnValue !== "withdraw") return;
      link.hidden = true;
      resolve();
    };
  });
}

/**
 * @param {import("./store.js").Withdrawals} withdrawals
 * @param {import("./api.js").Api} api The session's.
 */
export async function deliverWithdrawal(withdrawals, api) {
  try {
    const exit = await api.withdraw();
    await withdrawals.remove(api.token, true).catch(() => {});
    return exit;
  } catch (error) {
    // Any other refusal is not Popout's, but that of something on the way.
    if (error instanceof Refusal && error.code) await withdrawals.remove(api.token, false);
    throw error;
  }
}
