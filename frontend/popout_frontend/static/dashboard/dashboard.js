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
  // Sending what is being typed asks for the sign-in too, and keeps it.
  if (response?.status === 401 && !typedIn(document)) location.reload();
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    showLocalTimes(page);
    for (const part of live) {
      const fresh = page.getElementById(part.id);
      if (!fresh) location.reload();
      else update(part, fresh);
    }
  }
  refresh();
}

/**
 * Bring a part up to date, keeping what is unfolded, what is being typed and the keyboard's place.
 * @param {Element} part
 * @param {Element} fresh
 */
function update(part, fresh) {
  for (const summary of part.querySelectorAll("details[open] > summary")) {
    twinIn(fresh, summary)?.parentElement?.setAttribute("open", "");
  }
  if (fresh.isEqualNode(part)) return;
  const focused = part.querySelector(":focus");
  const form = (focused instanceof HTMLInputElement ? focused : typedIn(part))?.form;
  const sameFocus = focused && twinIn(fresh, focused);
  const sameForm = form && twinIn(fresh, form);
  if (form && sameForm) replaceAround(form, sameForm, part);
  else part.replaceWith(fresh);
  if (!focused?.isConnected && sameFocus instanceof HTMLElement) {
    sameFocus.focus({ preventScroll: true });
  }
}

/** The first box that someone has typed in. @param {ParentNode} root */
function typedIn(root) {
  return [...root.querySelectorAll("input")].find((one) => one.value !== one.defaultValue);
}

/** The element that has the same job in a newer page. @param {Element} root @param {Element} old */
function twinIn(root, old) {
  const job = (/** @type {Element} */ one) =>
    ["id", "href", "action", "aria-label"].map((name) => one.getAttribute(name)).join("") ||
    one.textContent;
  return [...root.querySelectorAll(old.tagName)].find((one) => job(one) === job(old));
}

/**
 * Replace all of `part` but `kept`, which never leaves the page, so typing goes on undisturbed.
 * @param {Element} kept
 * @param {Element} twin
 * @param {Element} part
 */
function replaceAround(kept, twin, part) {
  const [parent, freshParent] = [kept.parentElement, twin.parentElement];
  if (kept === part || !parent || !freshParent) {
    if (!twin.hasAttribute("data-refresh")) part.removeAttribute("data-refresh");
    return;
  }
  const siblings = [...freshParent.childNodes];
  for (const node of [...parent.childNodes]) if (node !== kept) node.remove();
  kept.before(...siblings.slice(0, siblings.indexOf(twin)));
  kept.after(...siblings.slice(siblings.indexOf(twin) + 1));
  replaceAround(parent, freshParent, part);
}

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
