/** Comforts for the dashboard's forms. Every form works without them. */

const DOUBLE_CLICK_MS = 2000;

/** Show a setting only while the choice that it belongs to is made. */
function showRelevantFields() {
  for (const field of document.querySelectorAll("[data-only-if]")) {
    const choice = document.getElementById(field.getAttribute("data-only-if") ?? "");
    const isMade =
      choice instanceof HTMLSelectElement && choice.value === field.getAttribute("data-choice");
    field.toggleAttribute("hidden", !isMade);
    // A browser would refuse to send the form over a fault that it cannot show.
    field.querySelector("input")?.toggleAttribute("disabled", !isMade);
  }
}

/** A menu's `data-suggests` gives a radio button's value for some choices, until one is picked. */
function suggest(/** @type {Event} */ { target }) {
  const menu = target instanceof HTMLSelectElement ? target : null;
  const group = document.querySelector("[data-suggests]");
  if (!(group instanceof HTMLElement && target instanceof Element)) return;
  if (group.contains(target)) delete group.dataset.suggests;
  const value = menu && JSON.parse(group.dataset.suggests ?? "{}")[menu.value];
  for (const button of group.querySelectorAll("input"))
    if (button.value === value) button.checked = true;
}

/** @param {Element} field */
function unfold(field) {
  const fold = field.parentElement?.closest("details");
  if (!fold) return;
  fold.open = true;
  unfold(fold);
}

/** Make the next sending a new one, and not a repeat. @param {HTMLFormElement} form */
function renewKey(form) {
  const key = form.elements.namedItem("once");
  if (key instanceof HTMLInputElement) key.value += "+";
}

/**
 * Sign in without leaving the page, and reload it, which sends the form that led here again.
 * @param {HTMLFormElement} form
 */
async function resume(form) {
  const sent = { method: "POST", body: new FormData(form) };
  const response = await fetch(form.action, sent).catch(() => null);
  if (response?.ok) return location.reload();
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  const reason = page.querySelector("[role=alert]")?.textContent ?? "That failed. Try again.";
  form.querySelector("[role=alert]")?.replaceChildren(reason);
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = form.dataset.confirm;
  if (form.method !== "post") return;
  if ("resume" in form.dataset) {
    event.preventDefault();
    resume(form);
  } else if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else {
    form.ariaBusy = "true";
    // Another click would start an upload again from its beginning.
    if ([...new FormData(form).values()].some((one) => one instanceof File && one.size)) return;
    setTimeout(() => {
      form.ariaBusy = null;
      if (form.target || "download" in form.dataset) renewKey(form);
    }, DOUBLE_CLICK_MS);
  }
});

document.addEventListener("change", showRelevantFields);
document.addEventListener("change", suggest);
document.addEventListener("invalid", ({ target }) => unfold(/** @type {Element} */ (target)), true);
for (const fault of document.querySelectorAll(".fault")) unfold(fault);

// Back restores a page as it was left.
addEventListener("pageshow", ({ persisted }) => {
  for (const form of persisted ? document.forms : []) {
    form.ariaBusy = null;
    renewKey(form);
  }
  showRelevantFields();
});
