/** The demo's page of a participant's own result, which their session's token opens. */

import { openDatabase, visitorsOf } from "../runner/store.js";

const WAIT_MS = 2000;

const place = /** @type {HTMLElement} */ (document.getElementById("result"));
const stranger = /** @type {HTMLTemplateElement} */ (document.getElementById("stranger"));
const [visitor] = await visitorsOf(await openDatabase(), place.dataset.study ?? "");

async function show() {
  const headers = { Authorization: `Bearer ${visitor?.[1].token}` };
  const response = visitor && (await fetch("/demo/result", { headers }));
  place.innerHTML = response?.ok ? await response.text() : stranger.innerHTML;
  if (place.querySelector("[data-waiting]")) setTimeout(show, WAIT_MS);
}

await show();
