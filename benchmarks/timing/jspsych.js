// The same trial in jsPsych, as its documentation would have it: a preloaded image on a timer.

globalThis.runPeer = (planned, sidePx, gapMs) => {
  const jsPsych = initJsPsych();
  const trials = planned.map(({ src, ms }) => ({
    type: jsPsychImageKeyboardResponse,
    stimulus: src,
    stimulus_width: sidePx,
    stimulus_duration: ms,
    post_trial_gap: gapMs,
    on_load: () => {
      // A timer set after jsPsych's own fires after it, when the image has been hidden.
      setTimeout(() => document.body.setAttribute("data-phase", "response"), ms);
    },
    on_finish: () => document.body.removeAttribute("data-phase"),
  }));
  const preload = { type: jsPsychPreload, images: [...new Set(planned.map(({ src }) => src))] };
  globalThis.responseTimes = jsPsych
    .run([preload, ...trials])
    .then(() => jsPsych.data.get().select("rt").values);
};
