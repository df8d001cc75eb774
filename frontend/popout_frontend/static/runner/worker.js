/** The drawing thread, which nothing that happens on the page can hold up. */

import { Presenter, screenClock } from "./presenter.js";

const presenter = new Presenter(screenClock, (report) => postMessage(report));
addEventListener("message", (event) => presenter.receive(event.data));
