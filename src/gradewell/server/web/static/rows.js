// Moves through a list's rows, across the ends of its pages, and shows one in the side panel.

import { all, problemIn, request, word } from "./common.js";
import { loadParts } from "./loading.js";
import { pageIn, replaceParts } from "./parts.js";

const panel = document.getElementById("side-panel");
const inside = panel?.querySelector(".inside");
const rows = () => all("main tr:has(a.open)");
const shownId = () => new URLSearchParams(location.search).get("peek");
const shownRow = () => rows().find((row) => row.dataset.row === shownId());

let loading = new AbortController();
let steps = Promise.resolve();
// Where the shown row last stood, in case an update moves it to another page.
let lastPlace = 0;
let lastText = "";

function setAddress(search, id) {
  const parameters = new URLSearchParams(search);
  if (id) parameters.set("peek", id);
  else parameters.delete("peek");
  // Relative, since the SDK's links have a user name that `location` does not show.
  history.replaceState(null, "", location.pathname + (parameters.size ? `?${parameters}` : ""));
}

function markShown() {
  const shown = shownRow();
  for (const row of rows()) row.ariaCurrent = row === shown ? "true" : null;
  panel.querySelector("[data-place]").textContent = shown?.dataset.place ?? "";
  if (!shown) return;
  [lastPlace, lastText] = [rows().indexOf(shown), shown.textContent];
  panel.querySelector("[data-whole]").href = shown.querySelector("a.open").href;
}

async function show(id, scrollTop = 0) {
  setAddress(location.search, id);
  const address = panel.dataset.content.replace("{}", encodeURIComponent(id));
  panel.hidden = false;
  panel.querySelector("[data-whole]").href = address;
  markShown();
  loading.abort();
  const { signal } = (loading = new AbortController());
  inside.ariaBusy = "true";
  try {
    const response = await request(address, { signal });
    const problem = await problemIn(response);
    if (problem) inside.textContent = problem;
    else inside.innerHTML = await response.text();
  } catch {
    if (!signal.aborted) inside.textContent = word("not-loaded");
  }
  if (signal.aborted) return;
  inside.ariaBusy = "false";
  inside.scrollTop = scrollTop;
  loadParts(inside);
  inside.dispatchEvent(new Event("panel-loaded", { bubbles: true }));
}

// A row that an update changed, as when its verdict came, is loaded again.
function followUpdate() {
  const shown = shownRow();
  if (shown && shown.textContent !== lastText) show(shownId(), inside.scrollTop);
  else markShown();
}

function close() {
  shownRow()?.querySelector("a.open").focus({ preventScroll: true });
  setAddress(location.search, null);
  panel.hidden = true;
  markShown();
}

// Turns to the page before or after, and returns its nearest row.
async function turnPage(by) {
  const link = document.querySelector(`main a[rel=${by > 0 ? "next" : "prev"}]`);
  if (!link || !document.querySelector(":is([data-list], [data-live]) a.open")) return;
  const response = await request(link.pathname + link.search);
  if (await problemIn(response)) return;
  const page = await pageIn(response);
  setAddress(link.search, shownId());
  replaceParts(page);
  return rows().at(by > 0 ? 0 : -1);
}

function nextPlace(by) {
  const isOpen = panel && !panel.hidden;
  const row = isOpen ? shownRow() : rows().find((each) => each.contains(document.activeElement));
  if (row) return rows().indexOf(row) + by;
  if (isOpen) return lastPlace - (by < 0);
  return Math.max(rows().findIndex((each) => each.getBoundingClientRect().top >= 0), 0);
}

// Steps wait for each other, so that a key pressed while a page turns still counts.
export function move(by) {
  const step = async () => {
    const row = rows()[nextPlace(by)] ?? (await turnPage(by));
    if (!row) return;
    row.querySelector("a.open").focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
    if (panel && !panel.hidden) show(row.dataset.row);
  };
  steps = steps.then(step).catch(() => inside?.replaceChildren(word("not-loaded")));
}

function onClick(event) {
  const { target } = event;
  const row = target.closest("a.open")?.closest("[data-row]");
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (panel.contains(target)) {
    if (target.closest("[data-close]")) close();
    if (target.matches("[data-step]")) move(Number(target.dataset.step));
  } else if (row && isPlain) {
    // Enter on the row that is already shown follows its link.
    if (event.isTrusted && !event.detail && row === shownRow()) return;
    event.preventDefault();
    row.querySelector("a.open").focus({ preventScroll: true });
    if (row !== shownRow()) show(row.dataset.row);
  }
}

function onKey(event) {
  if (panel.hidden || event.isComposing || event.target.matches("input, textarea, select")) return;
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape" && !document.querySelector(".menu[open]")) close();
  else if (by && !inside.contains(event.target)) {
    event.preventDefault();
    move(by);
  }
}

if (panel) {
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey, true);
  document.addEventListener("parts-replaced", followUpdate);
  if (shownId()) show(shownId());
}

// A link that names a row, as the way up from a trace does, goes on from that row. The browser
// takes the focus away when it goes to a fragment, so this waits until the page has loaded.
addEventListener("load", () => {
  const named = shownRow() ?? rows().find((row) => row.matches(":target"));
  named?.querySelector("a.open").focus({ preventScroll: true });
  named?.scrollIntoView({ block: "nearest" });
});

// An empty field filters nothing, so it stays out of the URL.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.closest(".list-bar") || target.method !== "get") return;
  for (const each of all(":is(input, select):not([type=hidden])", target)) {
    if (!each.value) formData.delete(each.name);
  }
});
