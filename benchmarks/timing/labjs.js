// The same trial in lab.js, as its "Optimizing for timing performance" advises: canvas screens,
// inside one frame, in one sequence with no loop.

globalThis.runPeer = (trials, sidePx, gapMs) => {
  const screen = (options) => new lab.canvas.Screen({ viewportScale: 1, ...options });
  const square = { type: "image", left: 0, top: 0, angle: 0, width: sidePx, height: sidePx };
  const content = trials.flatMap(({ src, ms }) => [
    screen({ timeout: gapMs }),
    screen({ title: "image", timeout: ms, content: [{ ...square, src }] }),
    screen({
      title: "response",
      responses: { "keydown(z)": "z" },
      messageHandlers: {
        render: () => document.body.setAttribute("data-phase", "response"),
        end: () => document.body.removeAttribute("data-phase"),
      },
    }),
  ]);
  const study = new lab.canvas.Frame({ content: new lab.flow.Sequence({ content }) });
  globalThis.responseTimes = study.waitFor("end").then(() => {
    const rows = (title) => study.options.datastore.data.filter((row) => row.sender === title);
    const images = rows("image");
    // As lab.js reckons a screen's own response time: from `time_show` to the key's timestamp.
    return rows("response").map((row, at) => row.time_end - images[at].time_show);
  });
  study.run();
};
