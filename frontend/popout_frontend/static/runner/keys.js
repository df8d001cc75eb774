/** Answer keys. They go by position, so that layouts, Caps Lock and input methods do not matter. */

import { element } from "./screens.js";

const ROWS = ["QWERTYUIOP", "ASDFGHJKL", "ZXCVBNM"].map((row) => [...row].map((k) => `Key${k}`));
ROWS[2].push("Comma", "Period", "Slash");
/** @type {Record<string, string>} */
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", Comma: ",", Period: ".", Slash: "/" };

/**
 * Whether a key event is a person's fresh press of one of `codes`. Its default is prevented even
 * when it is only a held key's repeat, or Safari would beep.
 * @param {KeyboardEvent} event
 * @param {string[]} codes
 */
export function isPress(event, codes) {
  if (!codes.includes(event.code) || event.ctrlKey || event.metaKey || event.altKey) return false;
  event.preventDefault();
  return event.isTrusted && !event.repeat;
}

/** What is printed on the keys, as far as the browser or the participant's presses tell. */
class KeyLabels {
  /** @type {Map<string, string>} */
  #printed = new Map();

  /** Only Chromium tells the layout, and only over https. */
  async readLayout() {
    /** @type {Navigator & {keyboard?: {getLayoutMap(): Promise<Map<string, string>>}}} */
    const { keyboard } = navigator;
    const layout = await keyboard?.getLayoutMap().catch(() => null);
    this.#printed = new Map([...(layout ?? []), ...this.#printed]);
  }

  /** @param {KeyboardEvent} event */
  learn({ code, key }) {
    // An input method or a dead key gives a word such as "Process".
    if (key.length === 1) this.#printed.set(code, key);
  }

  /** @param {string} code */
  of(code) {
    return (this.#printed.get(code) ?? SYMBOLS[code] ?? code.slice(-1)).toUpperCase();
  }

  /**
   * A keyboard with only the answer keys marked, so that they can be found on any layout.
   * @param {string[]} codes
   * @param {Set<string>} pressed
   */
  diagram(codes, pressed) {
    const rows = codes.every((code) => ROWS.flat().includes(code)) ? ROWS : [codes];
    /** @param {string} code */
    const key = (code) =>
      codes.includes(code)
        ? element("kbd", { className: pressed.has(code) ? "pressed" : "" }, this.of(code))
        : element("span");
    const drawn = rows.map((row) => element("div", {}, ...row.map(key)));
    return element("div", { className: "keyboard", dir: "ltr" }, ...drawn);
  }
}

/**
 * Listens for the left and the right key, and returns a function that shows instructions for them.
 * Pressing both begins, which also proves that they have been found.
 * @param {{left_key: string, right_key: string}} settings
 * @param {import("./screens.js").Screens} screens
 * @param {(side: number, time: number) => void} onSide
 */
export function twoKeys({ left_key, right_key }, screens, onSide) {
  const codes = [left_key, right_key];
  const labels = new KeyLabels();
  let onPress = (/** @type {string} */ _code) => {};
  addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement || !isPress(event, codes)) return;
    onSide(codes.indexOf(event.code), event.timeStamp);
    labels.learn(event);
    onPress(event.code);
  });
  /** @type {(wording: import("./paradigm.js").Wording, figures: Node[]) => Promise<void>} */
  return async ({ name, text, more, values: given }, figures) => {
    await labels.readLayout();
    const pressed = new Set();
    for (;;) {
      const values = { ...given, left: labels.of(left_key), right: labels.of(right_key) };
      const lines = more.map((line) => element("p", {}, screens.text(line, values)));
      lines[lines.length - 1].className = "prompt";
      const drawn = [...figures, labels.diagram(codes, pressed)];
      const extras = [element("div", { className: "figures" }, ...drawn), ...lines];
      screens.show(name, { text, values, extras, buttons: [] });
      if (pressed.size === 2) return;
      pressed.add(
        await new Promise((resolve) => {
          onPress = resolve;
        }),
      );
    }
  };
}
