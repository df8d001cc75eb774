/** Everything the participant reads. All wording is the study's, and is only ever set as text. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

export const NOT_BLANK = ".*\\S.*";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} text In which blank lines make paragraphs. */
export function paragraphs(text) {
  const parts = text.split(/\n\s*\n/).filter((part) => part.trim());
  return parts.map((part) => element("p", {}, part.trim()));
}

const ADDRESS = /((?:https?:\/\/|\bwww\.)[!#-;=?-~]*[\w/=#]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)/;

/**
 * Paragraphs whose web and email addresses are links. They open apart, so the study stays open.
 * @param {string} text
 */
export function linkedParagraphs(text) {
  const link = (/** @type {string} */ address) => {
    const scheme = /^https?:\/\//.test(address) ? "" : /@/.test(address) ? "mailto:" : "https://";
    return element("a", { href: scheme + address, target: "_blank", rel: "noreferrer" }, address);
  };
  return paragraphs(text).map(({ textContent }) => {
    const parts = String(textContent).split(ADDRESS);
    return element("p", {}, ...parts.map((part, at) => (at % 2 ? link(part) : part)));
  });
}

/** @typedef {Record<string, string | number>} Values */

export class Screens {
  #frozen = false;

  /** @param {Record<string, string>} texts */
  constructor(texts) {
    this.texts = texts;
  }

  /**
   * @param {string} name
   * @param {Values} values For the text's {placeholders}.
   */
  text(name, values = {}) {
    return this.texts[name].replace(/\{(\w+)\}/g, (whole, key) => String(values[key] ?? whole));
  }

  /**
   * Put up the texts `name.title` and `name.text` (or `text`), then `extras`. Resolves with the name
   * of the button that was pressed. The first is the main one, and needs the fields to be valid.
   * @param {string} name
   * @param {{text?: string, values?: Values, extras?: Node[], buttons?: string[], last?: boolean}} parts
   * @returns {Promise<string>}
   */
  show(
    name,
    { text = `${name}.text`, values, extras = [], buttons = ["continue"], last = false } = {},
  ) {
    if (this.#frozen) return new Promise(() => {});
    this.#frozen = last;
    const heading = element("h1", { tabIndex: -1 }, this.text(`${name}.title`, values));
    const actions = buttons.map((value, place) =>
      element("button", { value, formNoValidate: place > 0 }, this.text(`button.${value}`)),
    );
    const form = element(
      "form",
      { autocomplete: "off" },
      heading,
      ...paragraphs(this.text(text, values)),
      ...extras,
      element("div", { className: "actions" }, ...actions),
    );
    // The second click of a double click, or a held Enter, was meant for the screen before.
    form.onclick = ({ detail, target }) => !(detail > 1 && target instanceof HTMLButtonElement);
    form.onkeydown = ({ key, repeat }) => !(key === "Enter" && repeat);
    byId("screen").replaceChildren(form);
    document.body.dataset.screen = name;
    byId("page").scrollTop = 0;
    (form.querySelector("input") ?? heading).focus({ preventScroll: true });
    return new Promise((resolve) => {
      form.onsubmit = (event) => {
        event.preventDefault();
        resolve(/** @type {HTMLButtonElement} */ (event.submitter).value);
      };
    });
  }

  /** Show nothing more. */
  freeze() {
    this.#frozen = true;
  }

  /** Make way for the trials. */
  hide() {
    if (this.#frozen) return;
    byId("screen").replaceChildren();
    delete document.body.dataset.screen;
  }

  /**
   * A few words over the canvas, for a moment.
   * @param {string} words
   * @param {"right" | "wrong"} tone
   * @param {number} ms
   */
  async feedback(words, tone, ms) {
    byId("feedback").replaceChildren(element("span", { className: tone }, words));
    await pause(ms);
    byId("feedback").replaceChildren();
  }
}
