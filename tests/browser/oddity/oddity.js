/** Odd-one-out judgements: three images in a row, answered with the keys 1, 2 and 3. */

const PLACES = ["left", "middle", "right"];

export const needsKeyboard = true;

export function createTask(_plan, screens, onAnswer) {
  addEventListener("keydown", (event) => {
    const place = PLACES[Number(event.key) - 1];
    if (place) onAnswer(place, event.timeStamp);
  });

  return {
    instruct: (phase) => screens.show(`oddity.${phase}`, { buttons: ["begin"] }),

    async prepare(trial, _attempt, images, pxPerDeg) {
      const marks = await Promise.all(
        PLACES.map(async (place, at) => ({
          image: await images.decode(trial[place], 3 * pxPerDeg),
          x: (at - 1) * 4 * pxPerDeg,
          y: 0,
        })),
      );
      const triplet = { name: "triplet", duration_ms: trial.limit_ms[0], marks, stimulus: true };
      return { phases: [triplet], shown: {}, answer: null };
    },
  };
}
