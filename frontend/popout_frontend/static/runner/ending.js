/** Why a page stops early. `reason` names the text that tells the participant. */
export class Ending extends Error {
  /**
   * @param {string} reason
   * @param {import("./protocol.js").Exit | null} exit
   */
  constructor(reason, exit = null) {
    super(reason);
    this.reason = reason;
    this.exit = exit;
  }
}
