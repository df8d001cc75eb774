/**
 * The pixels of the server's PNGs, which are always 8-bit RGB. A canvas could decode them too, but
 * browsers that resist fingerprinting answer a reading of it with noise.
 *
 * @typedef {{data: Uint8Array, width: number, height: number}} Pixels RGB, row by row.
 */

const IDAT = 0x49444154;

/**
 * @param {Blob} file
 * @returns {Promise<Pixels>}
 */
export async function readPng(file) {
  const view = new DataView(await file.arrayBuffer());
  const [width, height] = [view.getUint32(16), view.getUint32(20)];
  const parts = [];
  for (let at = 8; at < file.size; at += 12 + view.getUint32(at)) {
    if (view.getUint32(at + 4) !== IDAT) continue;
    parts.push(new Uint8Array(view.buffer, at + 8, view.getUint32(at)));
  }
  const inflating = new Blob(parts).stream().pipeThrough(new DecompressionStream("deflate"));
  const rows = new Uint8Array(await new Response(inflating).arrayBuffer());
  if (rows.length !== height * (1 + 3 * width)) throw new Error("The PNG is not 8-bit RGB");
  return { data: unfiltered(rows, 3 * width, height), width, height };
}

/**
 * A row's first byte says from which neighbours its other bytes are differences.
 * @param {Uint8Array} rows
 * @param {number} length
 * @param {number} height
 */
function unfiltered(rows, length, height) {
  const data = new Uint8Array(length * height);
  for (let y = 0, from = 0, to = 0; y < height; y++) {
    const filter = rows[from++];
    for (let x = 0; x < length; x++, to++) {
      const left = x < 3 ? 0 : data[to - 3];
      const up = y ? data[to - length] : 0;
      let guess = 0;
      if (filter === 1) guess = left;
      else if (filter === 2) guess = up;
      else if (filter === 3) guess = (left + up) >> 1;
      else if (filter === 4) guess = paeth(left, up, y && x > 2 ? data[to - length - 3] : 0);
      data[to] = rows[from++] + guess;
    }
  }
  return data;
}

/** @type {(left: number, up: number, corner: number) => number} */
const paeth = (left, up, corner) => {
  const offLeft = Math.abs(up - corner);
  const offUp = Math.abs(left - corner);
  const offCorner = Math.abs(left + up - 2 * corner);
  if (offLeft <= offUp && offLeft <= offCorner) return left;
  return offUp <= offCorner ? up : corner;
};
