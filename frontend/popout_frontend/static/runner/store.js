/** What must outlive the page, in IndexedDB: who is taking part, and trials not yet uploaded. */

import { Ending } from "./ending.js";
import { uniqueKey } from "./random.js";

/**
 * One person's place in one study, in this browser.
 * @typedef {object} Seat
 * @property {string} clientKey Lets the server recognise a repeated request to start.
 * @property {string} owner The page that may write: the newest to have been opened.
 * @property {string} [token]
 * @property {import("./geometry.js").Calibration} [calibration]
 *
 * @typedef {import("./protocol.js").TrialRecord} TrialRecord
 * @typedef {{token: string, record: TrialRecord}} Row
 */

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export function openDatabase() {
  const request = indexedDB.open("popout", 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("seats");
    request.result.createObjectStore("trials", { keyPath: ["token", "record.run", "record.seq"] });
  };
  return result(request);
}

export class Store {
  /**
   * @param {IDBDatabase} database
   * @param {string} name The seat's.
   * @param {Seat} seat
   */
  constructor(database, name, seat) {
    this.database = database;
    this.name = name;
    this.seat = seat;
  }

  /**
   * Take a seat over from any older tab, whose writes fail from this moment.
   * @param {IDBDatabase} database
   * @param {string} name
   * @param {() => void} onReplaced
   */
  static async claim(database, name, onReplaced) {
    const seats = database.transaction("seats", "readwrite").objectStore("seats");
    const seat = { clientKey: uniqueKey(), ...(await result(seats.get(name))), owner: uniqueKey() };
    await result(seats.put(seat, name));
    const tabs = new BroadcastChannel(name);
    tabs.postMessage(null);
    tabs.onmessage = onReplaced;
    return new Store(database, name, seat);
  }

  /**
   * Resolves once the change is on disk.
   * @param {(trials: IDBObjectStore, seats: IDBObjectStore) => void} change
   */
  async #write(change) {
    const work = this.database.transaction(["trials", "seats"], "readwrite", {
      durability: "strict",
    });
    const seats = work.objectStore("seats");
    const seat = await result(seats.get(this.name));
    if (seat?.owner !== this.seat.owner) throw new Ending(seat ? "replaced" : "storage_failed");
    change(work.objectStore("trials"), seats);
    await new Promise((resolve, reject) => {
      work.oncomplete = resolve;
      work.onabort = () => reject(new Ending("storage_failed"));
    });
  }

  /** @param {Partial<Seat>} changes */
  remember(changes) {
    Object.assign(this.seat, changes);
    return this.#write((_, seats) => seats.put(this.seat, this.name));
  }

  /** @returns {Promise<Row[]>} Those of every session in this browser, each in its order. */
  rows() {
    return result(this.database.transaction("trials").objectStore("trials").getAll());
  }

  /** @param {Row} row */
  put(row) {
    return this.#write((trials) => trials.put(row));
  }

  /**
   * @param {string} token
   * @param {TrialRecord[]} records
   */
  remove(token, records) {
    return this.#write((trials) => {
      for (const { run, seq } of records) trials.delete([token, run, seq]);
    });
  }

  /** @param {string} token */
  erase(token) {
    return this.#write((trials) => trials.delete(IDBKeyRange.bound([token], [token, []])));
  }
}
