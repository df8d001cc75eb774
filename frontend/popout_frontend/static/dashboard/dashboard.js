/** Small comforts for the dashboard. Every page works without them. */

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} root */
function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = dates.format(new Date(time.dateTime));
  }
}

/**
 * Fetch the page again, and replace each `data-refresh` element by the one with its id. An element
 * stops refreshing when the server leaves the attribute off.
 */
async function refresh() {
  const live = [...document.querySelectorAll("[data-refresh]")];
  if (live.length === 0) return;
  const seconds = Math.min(...live.map((part) => Number(part.getAttribute("data-refresh")) || 5));
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.status === 401) location.reload();
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    showLocalTimes(page);
    for (const part of live) {
      const fresh = page.getElementById(part.id);
      if (!fresh) location.reload();
      else if (!isInUse(part) && !fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
  }
  refresh();
}

/** Replacing an element would take away the keyboard's place in it. @param {Element} part */
function isInUse(part) {
  return part.querySelector(":focus-visible") !== null;
}

/** Show a setting only while the choice that it belongs to is made. */
function showRelevantFields() {
  for (const field of document.querySelectorAll("[data-only-if]")) {
    const choice = document.getElementById(field.getAttribute("data-only-if") ?? "");
    const isMade =
      choice instanceof HTMLSelectElement && choice.value === field.getAttribute("data-choice");
    field.toggleAttribute("hidden", !isMade);
  }
}

document.addEventListener("change", showRelevantFields);

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else if (form.enctype === "multipart/form-data") form.ariaBusy = "true";
});

// Back restores a page as it was left.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  showRelevantFields();
});

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && "copy" in target.dataset)) return;
  const source = /** @type {HTMLElement} */ (target.previousElementSibling);
  if (source instanceof HTMLInputElement) source.select();
  else getSelection()?.selectAllChildren(source);
  // Over plain http there is no `navigator.clipboard`.
  if (document.execCommand("copy")) target.textContent = "Copied";
});

showLocalTimes(document);
refresh();
