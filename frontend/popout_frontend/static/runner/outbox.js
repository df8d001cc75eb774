/** Trials on their way to the server. One leaves the store only when it has been acknowledged. */

import { Refusal } from "./network.js";

/** @import {Receipt, TrialRecord} from "./protocol.js" */

const BATCH_TRIALS = 50;

export class Outbox {
  /** @type {TrialRecord[]} */
  #waiting = [];
  /** @type {TrialRecord[]} Turned down by something on the way, such as a proxy. */
  refused = [];
  /** @type {TrialRecord[]} */
  #acknowledged = [];
  /** @type {Promise<void> | null} */
  #sending = null;

  /**
   * @param {string} token
   * @param {Pick<import("./store.js").Store, "put" | "remove">} store
   * @param {(trials: TrialRecord[]) => Promise<Receipt>} upload Waits out a bad connection.
   * @param {{onReceipt(receipt: Receipt): void, onFailure(error: unknown): void}} listener
   */
  constructor(token, store, upload, listener) {
    this.token = token;
    this.store = store;
    this.upload = upload;
    this.listener = listener;
  }

  /**
   * Store a record without sending it. If the page dies before `add` replaces it, the next page
   * finds it and knows that the trial may have been seen.
   * @param {TrialRecord} record
   */
  reserve(record) {
    return this.store.put({ token: this.token, record });
  }

  /**
   * Take back a reserved record, of a trial that was not seen after all.
   * @param {TrialRecord} record
   */
  cancel(record) {
    return this.store.remove(this.token, [record]);
  }

  /**
   * Resolves once the trial is stored. The upload goes on behind the next trial.
   * @param {TrialRecord} record
   */
  async add(record) {
    await this.reserve(record);
    this.send([record]);
  }

  /** @param {TrialRecord[]} records Already in the store. */
  send(records) {
    this.#waiting.push(...records);
    if (this.#waiting.length) this.#sending ??= this.#pump().catch(this.listener.onFailure);
  }

  /** Resolves when all that can be delivered has been. Refused trials get another try. */
  async flush() {
    this.send(this.refused.splice(0));
    while (this.#sending) await this.#sending;
  }

  /** Deliver once more all that this page has. The server stores no trial twice. */
  sendAgain() {
    this.send(this.#acknowledged.splice(0));
    return this.flush();
  }

  async #pump() {
    try {
      while (this.#waiting.length) await this.#deliver(this.#waiting.splice(0, BATCH_TRIALS));
    } finally {
      this.#sending = null;
    }
  }

  /** @param {TrialRecord[]} batch */
  async #deliver(batch) {
    try {
      const receipt = await this.upload(batch);
      await this.store.remove(this.token, batch);
      this.#acknowledged.push(...batch);
      this.listener.onReceipt(receipt);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      // One by one, so that a single refused trial holds up no other.
      if (batch.length === 1) this.refused.push(...batch);
      else for (const record of batch) await this.#deliver([record]);
    }
  }
}
