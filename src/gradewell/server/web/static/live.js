// Live updates while an experiment runs.

import { all, request } from "./common.js";
import { loadParts } from "./loading.js";

const POLL_MS = 2000;

function replacePart(part, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && part.contains(selection.anchorNode)) return false;
  const controls = () => all("a, input", part);
  const identity = (each) => each.getAttribute("href") ?? each.value;
  const focused = controls().includes(document.activeElement) && identity(document.activeElement);
  const ticked = all(":checked", part).map(identity);
  part.replaceChildren(...fresh.childNodes);
  for (const each of controls()) if (ticked.includes(identity(each))) each.checked = true;
  controls().find((each) => identity(each) === focused)?.focus({ preventScroll: true });
  return true;
}

async function refresh() {
  let isRunning = true;
  if (!document.hidden) {
    const response = await request(location.pathname + location.search).catch(() => null);
    if (response?.redirected || response?.status === 404) return;
    if (response?.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      isRunning = page.querySelector("main[data-running]") !== null;
      for (const part of all("[data-live]")) {
        const fresh = page.getElementById(part.id);
        if (fresh && !replacePart(part, fresh)) isRunning = true;
      }
      loadParts();
    }
  }
  if (isRunning) setTimeout(refresh, POLL_MS);
}

if (document.querySelector("main[data-running]")) setTimeout(refresh, POLL_MS);
