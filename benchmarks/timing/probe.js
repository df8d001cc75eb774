// Added to both pages alike. Neither page's own log is trusted for the truth.

/** Put each answer into the trace, at the moment the browser received it. */
globalThis.markAnswers = (type, selector) => {
  const mark = ({ target, timeStamp }) =>
    target.closest(selector) && performance.mark("answer", { startTime: timeStamp });
  addEventListener(type, mark, { capture: true });
};

/** 30 ms of work on the main thread, at random, on average every 150 ms. */
globalThis.jank = function jank() {
  for (const end = performance.now() + 30; performance.now() < end; );
  setTimeout(jank, -120 * Math.log(Math.random()));
};
