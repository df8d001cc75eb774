/** @import {Exit, Status} from "./protocol.js" */

/** Statuses that also turn newcomers away, in other words. */
const RETOLD = ["full", "unsuitable"];

/** Why a page stops. `reason` names the screen that tells the participant. */
export class Ending extends Error {
  /**
   * @param {string} reason
   * @param {Exit | null} exit
   * @param {string} [text] The name of a text to show in place of the screen's own.
   */
  constructor(reason, exit = null, text = undefined) {
    super(reason);
    this.reason = reason;
    this.exit = exit;
    this.text = text;
  }

  /**
   * The ending of a session.
   * @param {Status} status
   * @param {Exit | null} [exit]
   */
  static of(status, exit) {
    return new Ending(status, exit, RETOLD.includes(status) ? `${status}.session` : undefined);
  }
}

/** @param {string} [status] */
export const goesOn = (status) => status === "active" || status === "waiting";
