/** Requests that outlast a bad connection. */

/** The server's considered "no", which asking again would not change. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, message?: string}} reason
   */
  constructor(status, { code, message }) {
    super(message ?? `HTTP ${status}`);
    this.status = status;
    this.code = code;
  }
}

const STALLED_MS = 20_000;
const LONGEST_WAIT_MS = 5000;

export class Network {
  /** Told whether the server is out of reach. */
  onCut = (/** @type {boolean} */ _cut) => {};

  /**
   * @param {typeof fetch} send
   * @param {{setTimeout(run: () => void, ms: number): number, clearTimeout(id: number): void}} timers
   */
  constructor(send, timers) {
    this.send = send;
    this.timers = timers;
  }

  /**
   * Ask until the server answers or refuses. Every request of the runner is safe to repeat.
   * @template T
   * @param {string} url
   * @param {RequestInit} request
   * @param {(body: Blob) => Promise<T>} parse Throws at a wrong body, such as a Wi-Fi login page.
   * @param {(fraction: number) => void} [onProgress]
   */
  async ask(url, request, parse, onProgress) {
    for (let wait = 100; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      try {
        const answer = await parse(await this.#download(url, request, onProgress));
        this.onCut(false);
        return answer;
      } catch (error) {
        this.onCut(!(error instanceof Refusal));
        if (error instanceof Refusal) throw error;
      }
      // At random, so that a restarted server does not hear from everyone at once.
      const pause = wait * (0.5 + Math.random() / 2);
      await new Promise((resolve) => this.timers.setTimeout(() => resolve(null), pause));
    }
  }

  /**
   * Gives up only when nothing has arrived for a while, however slow the link.
   * @param {string} url
   * @param {RequestInit} request
   * @param {(fraction: number) => void} [onProgress]
   */
  async #download(url, request, onProgress) {
    const abort = new AbortController();
    const watch = () => this.timers.setTimeout(() => abort.abort(), STALLED_MS);
    let watchdog = watch();
    try {
      const response = await this.send(url, { ...request, signal: abort.signal });
      const { status, headers, body } = response;
      if (status >= 500 || status === 408 || status === 429) throw new Error(`HTTP ${status}`);
      if (!response.ok) {
        const refusal = await response.json().catch(() => null);
        throw new Refusal(status, refusal?.error ?? {});
      }
      const chunks = [];
      let bytes = 0;
      for (const reader = body?.getReader(); reader; ) {
        const { value } = await reader.read();
        if (!value) break;
        this.timers.clearTimeout(watchdog);
        watchdog = watch();
        chunks.push(value);
        bytes += value.length;
        onProgress?.(bytes / Number(headers.get("Content-Length")));
      }
      return new Blob(chunks);
    } finally {
      this.timers.clearTimeout(watchdog);
    }
  }
}
