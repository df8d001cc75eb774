/** Keeping apart the people who use one computer in turn. */

import { element } from "./screens.js";

/** In sessionStorage: the token of the last person in this tab, if they gave consent in it. */
const CONSENTED = "popout.consented";

export class Sharing {
  /**
   * @param {import("./identity.js").Identity} identity
   * @param {import("./store.js").Store} store
   * @param {import("./screens.js").Screens} screens
   */
  constructor(identity, store, screens) {
    this.identity = identity;
    this.store = store;
    this.screens = screens;
  }

  /**
   * Whether this is the person who gave consent. Anyone in a laboratory can type their ID, so there
   * it takes the same tab, with nobody else in between.
   * @param {string} token
   * @param {boolean} isNew Whether they have given consent just now.
   */
  vouchesFor(token, isNew) {
    if (!this.identity.typed) return true;
    if (isNew) sessionStorage.setItem(CONSENTED, token);
    else if (sessionStorage.getItem(CONSENTED) !== token) sessionStorage.removeItem(CONSENTED);
    return sessionStorage.getItem(CONSENTED) === token;
  }

  /**
   * The first screen of a run, at which someone can say that the session is not theirs.
   * @param {Node | null} progress Null before the first trial.
   * @param {boolean} isNew
   */
  async greet(progress, isNew) {
    const { screens } = this;
    const { by, typed: id } = this.identity;
    const isInDoubt = !isNew && by !== "link";
    const extras = progress ? [progress] : [];
    if (isInDoubt && id) {
      extras.unshift(element("p", { className: "prompt" }, screens.text("resume.id", { id })));
    }
    const buttons = isInDoubt ? ["continue", "not_me"] : ["continue"];
    while ((await screens.show(progress ? "resume" : "setup", { extras, buttons })) === "not_me") {
      // A typed ID leads back to its session, whereas an open link's is given up for good.
      if (!id && (await screens.show("anew", { buttons: ["back", "anew"] })) === "back") continue;
      await this.#makeWay(!id);
      location.reload();
      await new Promise(() => {});
    }
  }

  /**
   * Call this as the visit ends. Returns what "Next participant" does, where it is on offer.
   * @param {boolean} isOver Whether they have no session to come back to.
   */
  async part(isOver) {
    const { by } = this.identity;
    if (by === "link" || (by === "browser" && !isOver)) return undefined;
    // In a laboratory, nobody may get round to pressing the button.
    if (by === "typed" && isOver) await this.#makeWay(true);
    return () => this.#makeWay(isOver);
  }

  /** @param {boolean} forGood */
  async #makeWay(forGood) {
    sessionStorage.removeItem(CONSENTED);
    if (forGood) await this.store.forget();
  }
}
