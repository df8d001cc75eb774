/** One block's images. They stay compressed, and each trial decodes only what it shows. */

import { Ending } from "./ending.js";
import { readPng } from "./png.js";
import { resample } from "./resample.js";

export class Images {
  /** @param {Blob[]} files */
  constructor(files) {
    this.files = files;
  }

  /**
   * Split a download, in which each file follows its length as a little-endian uint32.
   * @param {Blob} bundle
   */
  static async unpack(bundle) {
    const bytes = new DataView(await bundle.arrayBuffer());
    const files = [];
    for (let at = 0; at < bundle.size; ) {
      const end = at + 4 + bytes.getUint32(at, true);
      if (end > bundle.size) throw new Error("The download was cut short");
      files.push(bundle.slice(at + 4, end));
      at = end;
    }
    return new Images(files);
  }

  /**
   * An image at the very size it will be drawn.
   * @param {number} index
   * @param {number} longerSidePx
   */
  async decode(index, longerSidePx) {
    const file = this.files[index];
    const whole = file && (await readPng(file).catch(() => null));
    if (!whole) throw new Ending("missing_image");
    const scale = longerSidePx / Math.max(whole.width, whole.height);
    const [width, height] = [whole.width, whole.height].map((side) =>
      Math.max(1, Math.round(side * scale)),
    );
    return createImageBitmap(new ImageData(resample(whole, width, height), width));
  }
}
