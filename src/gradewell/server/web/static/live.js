// Keeps a page that has `data-live` parts up to date, and says so when it can't.

import { request, word } from "./common.js";
import { pageIn, replaceParts } from "./parts.js";

const PAUSE_MS = { updating: 0, running: 2000, idle: 4000 };
const PATIENCE_MS = 15_000;
// A slow page is asked for less often, so that open tabs leave the server free.
const PAUSE_PER_LOAD = 10;

const paceOf = (page) => page.querySelector("main").dataset.pace ?? "idle";
const here = () => location.pathname + location.search;

let [pace, timer, isAsking] = [paceOf(document), 0, false];

// Returns the name of the message to show, if the page could not be brought up to date.
async function update() {
  const asked = here();
  const response = await request(asked, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.redirected || response.status === 401) return "signed-out";
  if (response.status === 404) return "deleted";
  if (!response.ok) return "not-live";
  const page = await pageIn(response);
  pace = paceOf(page);
  if (asked === here()) replaceParts(page, { gently: true });
}

async function refresh() {
  if (document.hidden || isAsking) return;
  clearTimeout(timer);
  isAsking = true;
  const started = performance.now();
  const problem = await update().catch(() => "not-live");
  const [banner, message] = [document.querySelector(".lost"), problem ? word(problem) : ""];
  if (banner.textContent !== message) banner.textContent = message;
  const rest = problem ? PAUSE_MS.idle : (performance.now() - started) * PAUSE_PER_LOAD;
  timer = setTimeout(refresh, Math.max(PAUSE_MS[pace], rest));
  isAsking = false;
}

if (document.querySelector("[data-live]")) {
  timer = setTimeout(refresh, PAUSE_MS[pace]);
  document.addEventListener("visibilitychange", refresh);
}
