/** The server's routes for one participant. */

import { Images } from "./images.js";

/** @import {Arrival, Closed, Exit, Receipt, Run, Standing, Study, TrialRecord} from "./protocol.js" */

const ROOT = new URL("../../api/v1/", import.meta.url);

export class Api {
  /**
   * @param {import("./network.js").Network} network
   * @param {string} [token] The session's, once there is one.
   */
  constructor(network, token = "") {
    this.network = network;
    this.token = token;
    /** @type {Record<string, string>} */
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
  }

  /**
   * @param {string} path
   * @param {object} message
   */
  #post(path, message) {
    const headers = { ...this.headers, "Content-Type": "application/json" };
    const request = { method: "POST", headers, body: JSON.stringify(message) };
    return this.network.ask(ROOT + path, request, async (body) => JSON.parse(await body.text()));
  }

  /** @type {(code: string, arrival: Arrival) => Promise<{token: string | null, study: Study}>} */
  arrive = (code, arrival) => this.#post(`participate/${code}/arrival`, arrival);

  /**
   * @param {string} code
   * @param {Arrival & {consent_version: string, answers: object}} request
   * @returns {Promise<{token: string}>}
   */
  start = (code, request) => this.#post(`participate/${code}/sessions`, request);

  /**
   * @param {string} code
   * @param {Arrival & {reason: "no_consent" | "unsuitable_device"}} request
   * @returns {Promise<Exit>}
   */
  turnAway = (code, request) => this.#post(`participate/${code}/exit`, request);

  /** @type {(client_key?: string) => Promise<Standing>} */
  standing = (client_key) => this.#post("session/standing", { client_key });

  /** @type {(environment: object) => Promise<Run>} */
  openRun = (environment) => this.#post("session/runs", { environment });

  /** @type {(trials: TrialRecord[]) => Promise<Receipt>} */
  upload = (trials) => this.#post("session/trials", { trials });

  /** @type {(counts: Record<number, number>) => Promise<Closed>} */
  close = (counts) => this.#post("session/close", { counts });

  /** @type {() => Promise<Exit>} */
  leave = () => this.#post("session/leave", {});

  /** @type {() => Promise<Exit>} */
  withdraw = () => this.#post("session/withdraw", {});

  /**
   * @param {number} block
   * @param {(fraction: number) => void} onProgress
   */
  images(block, onProgress) {
    const url = `${ROOT}session/blocks/${block}/images`;
    return this.network.ask(url, { headers: this.headers }, Images.unpack, onProgress);
  }
}
