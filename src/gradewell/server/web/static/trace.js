// The trace page: the clicks and keys that choose a span.

import { choose, chosen, root, scrollTo } from "./chosen_span.js";
import { all } from "./common.js";
import "./trace_search.js";
import { fold, idOf, parentOf, reveal, rowOf, rows, shownBeside, tree } from "./tree.js";

const showOverview = () => choose(root, { isRaw: false });
let failedCall = -1;

async function nextError() {
  const errors = tree.dataset.errors.split(" ").filter(Boolean);
  if (errors.length) return choose(errors[(errors.indexOf(chosen.id) + 1) % errors.length]);
  // Recorded messages have no spans, and show their errors in the conversation.
  await showOverview();
  const calls = all("#overview .call.failed");
  if (calls.length) scrollTo(calls[++failedCall % calls.length]);
}

const CLICKS = {
  "[aria-expanded] > i": ({ parentElement: row }) => fold(row, row.ariaExpanded === "true"),
  "[role=treeitem]": (row) => choose(idOf(row)),
  "[data-span]": (link) => choose(link.dataset.span),
  "[data-overview]": showOverview,
  "[data-error]": nextError,
  "[data-raw]": () => choose(chosen.id, { isRaw: !chosen.isRaw }),
  "[data-whole]": () => choose(chosen.id, { isWhole: true }),
  "a[href^='#q-'], a[href^='#turn-']": async (link) => {
    await showOverview();
    location.replace(link.hash);
  },
};

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const selector = Object.keys(CLICKS).find((each) => event.target.closest(each));
  if (!selector) return;
  event.preventDefault();
  CLICKS[selector](event.target.closest(selector));
});

// Each gives the row to go to, if there is one.
const MOVES = {
  ArrowDown: (row) => shownBeside(row, 1),
  ArrowUp: (row) => shownBeside(row, -1),
  ArrowLeft: (row) => (row.ariaExpanded === "true" ? fold(row, true) : parentOf.get(row)),
  ArrowRight: (row) =>
    row.ariaExpanded === "false" ? fold(row, false) : row.ariaExpanded && shownBeside(row, 1),
  Home: () => rows[0],
  End: () => rows.findLast((row) => !row.hidden),
};

document.addEventListener("keydown", (event) => {
  // Where a panel has the focus, these keys scroll it.
  const isElsewhere = event.target.closest("input, textarea, select, .chosen .scrolled, .verdicts");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey || !MOVES[event.key]) return;
  event.preventDefault();
  const row = MOVES[event.key](rowOf(chosen.id));
  if (!row) return;
  row.focus({ preventScroll: true });
  choose(idOf(row));
});

reveal(rowOf(chosen.id));
