// The same trial in jsPsych, as its documentation would have it: a preloaded image for 200 ms.

globalThis.runJsPsych = (images, sidePx, gapMs) => {
  const jsPsych = initJsPsych();
  const trials = images.map((stimulus) => ({
    type: jsPsychImageKeyboardResponse,
    stimulus,
    stimulus_width: sidePx,
    stimulus_duration: 200,
    post_trial_gap: gapMs,
    on_load: () => {
      // A timer set after jsPsych's own fires after it, when the image has been hidden.
      setTimeout(() => document.body.setAttribute("data-phase", "response"), 200);
    },
    on_finish: () => document.body.removeAttribute("data-phase"),
  }));
  const preload = { type: jsPsychPreload, images: [...new Set(images)] };
  globalThis.responseTimes = jsPsych
    .run([preload, ...trials])
    .then(() => jsPsych.data.get().select("rt").values);
};
