/** Seeded random numbers, so that a reloaded page makes the same choices. */

/**
 * A generator of numbers in [0, 1) that depends only on `keys`: FNV-1a into SplitMix32.
 * @param {...(string | number)} keys
 */
export function generator(...keys) {
  let state = 0x811c9dc5;
  for (const letter of keys.join("/")) state = Math.imul(state ^ letter.charCodeAt(0), 0x01000193);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** An unguessable name. `crypto.randomUUID` is missing over plain http. */
export function uniqueKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
