/** What must outlive the page, in IndexedDB: who is taking part, and what is still to be sent. */

import { Ending } from "./ending.js";
import { uniqueKey } from "./random.js";

/**
 * What this browser keeps of one visitor to one study.
 * @typedef {object} Visitor
 * @property {string} clientKey Shows the server that this is the browser that gave consent.
 * @property {string} owner The page that may write: the newest to have been opened.
 * @property {string} [token]
 * @property {boolean} [sentBack] Whether they have been taken to their recruiter's site.
 * @property {import("./geometry.js").Calibration} [calibration]
 *
 * @typedef {import("./protocol.js").TrialRecord} TrialRecord
 * @typedef {{token: string, record: TrialRecord}} Row
 */

// Browsers hold these names and this version already, and an open tab would block a new version.
const VISITORS = "seats";
const TRIALS = "trials";
const WITHDRAWAL = "withdrawal ";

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

/**
 * WebKit keeps a page that was left, for the Back button. A transaction that was frozen with it
 * would hold up every later page.
 * @param {IDBDatabase} database
 * @param {IDBTransactionMode} [mode]
 */
function begin(database, mode) {
  const work = database.transaction([TRIALS, VISITORS], mode, { durability: "strict" });
  const abort = () => {
    try {
      work.abort();
    } catch {} // it is already committing
  };
  addEventListener("pagehide", abort);
  for (const end of ["complete", "abort"]) {
    work.addEventListener(end, () => removeEventListener("pagehide", abort));
  }
  return work;
}

/**
 * Resolves once the change is on disk.
 * @param {IDBDatabase} database
 * @param {(trials: IDBObjectStore, visitors: IDBObjectStore) => unknown} change
 */
async function write(database, change) {
  const work = begin(database, "readwrite");
  await change(work.objectStore(TRIALS), work.objectStore(VISITORS));
  await new Promise((resolve, reject) => {
    work.oncomplete = resolve;
    work.onabort = () => reject(new Ending("storage_failed"));
  });
}

/**
 * @param {IDBDatabase} database
 * @param {string} prefix
 * @returns {Promise<[string, any][]>}
 */
async function named(database, prefix) {
  const visitors = begin(database).objectStore(VISITORS);
  const range = IDBKeyRange.bound(prefix, `${prefix}\uffff`);
  const asked = [result(visitors.getAllKeys(range)), result(visitors.getAll(range))];
  const [names, values] = await Promise.all(asked);
  return names.map((name, at) => [String(name), values[at]]);
}

export function openDatabase() {
  const request = indexedDB.open("popout", 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore(VISITORS);
    request.result.createObjectStore(TRIALS, { keyPath: ["token", "record.run", "record.seq"] });
  };
  // A page that is being left must begin no more transactions. Back loads it afresh.
  request.addEventListener("success", () => {
    addEventListener("pagehide", () => request.result.close());
  });
  return result(request);
}

/**
 * Those who have a session of this study, by name: a JSON list that begins with its code.
 * @param {IDBDatabase} database
 * @param {string} code
 * @returns {Promise<[string, Visitor][]>}
 */
export async function visitorsOf(database, code) {
  return (await named(database, `["${code}",`)).filter(([, visitor]) => visitor.token);
}

/** Withdrawals on their way to the server. Any tab may make or deliver one. */
export class Withdrawals {
  /** @param {IDBDatabase} database */
  constructor(database) {
    this.database = database;
  }

  /** @param {string} token */
  add(token) {
    return write(this.database, (_, visitors) => visitors.put(token, WITHDRAWAL + token));
  }

  /** @returns {Promise<string[]>} Their tokens. */
  async waiting() {
    return (await named(this.database, WITHDRAWAL)).map(([, token]) => token);
  }

  /**
   * @param {string} token
   * @param {boolean} erased Whether the server has erased the session, and its trials go here too.
   */
  remove(token, erased) {
    return write(this.database, (trials, visitors) => {
      visitors.delete(WITHDRAWAL + token);
      if (erased) trials.delete(IDBKeyRange.bound([token], [token, []]));
    });
  }
}

export class Store {
  /**
   * @param {IDBDatabase} database
   * @param {string} name The visitor's.
   * @param {Visitor} visitor
   */
  constructor(database, name, visitor) {
    this.database = database;
    this.name = name;
    this.visitor = visitor;
  }

  /**
   * Take a visitor over from any older tab, whose writes fail from this moment.
   * @param {IDBDatabase} database
   * @param {string} name
   * @param {() => void} onReplaced
   */
  static async claim(database, name, onReplaced) {
    const visitors = begin(database, "readwrite").objectStore(VISITORS);
    const before = await result(visitors.get(name));
    const visitor = { clientKey: uniqueKey(), ...before, owner: uniqueKey() };
    await result(visitors.put(visitor, name));
    const tabs = new BroadcastChannel(name);
    tabs.postMessage(null);
    tabs.onmessage = onReplaced;
    return new Store(database, name, visitor);
  }

  /** @param {(trials: IDBObjectStore, visitors: IDBObjectStore) => void} change */
  #write(change) {
    return write(this.database, async (trials, visitors) => {
      const stored = await result(visitors.get(this.name));
      if (stored?.owner !== this.visitor.owner) {
        throw new Ending(stored ? "replaced" : "storage_failed");
      }
      change(trials, visitors);
    });
  }

  /** @param {Partial<Visitor>} changes */
  remember(changes) {
    Object.assign(this.visitor, changes);
    return this.#write((_, visitors) => visitors.put(this.visitor, this.name));
  }

  /** Leave nothing of this visitor for the next, but trials that are still to be delivered. */
  forget() {
    return write(this.database, (_, visitors) => visitors.delete(this.name));
  }

  /** Forget the study's other laboratory IDs, and return their tokens. */
  async forgetOtherIds() {
    const all = await visitorsOf(this.database, JSON.parse(this.name)[0]);
    const others = all.filter(([name]) => name !== this.name && JSON.parse(name)[2]);
    await this.#write((_, visitors) => others.map(([name]) => visitors.delete(name)));
    return others.map(([, visitor]) => visitor.token);
  }

  /** @returns {Promise<Row[]>} Those of every session in this browser, each in its order. */
  rows() {
    return result(begin(this.database).objectStore(TRIALS).getAll());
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
}
