// Every page works without this script. It adds shortcuts, live updates, and forms that keep their input.
"use strict";

const POLL_MS = 2000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The SDK's links contain a user name, and `fetch` refuses a relative URL that inherits it.
const request = (path, options = {}) =>
  fetch(new URL(path, location.origin), {
    ...options,
    headers: { accept: "text/html", "x-gradewell-script": "1" },
  });

async function problemIn(response) {
  if (response.redirected) return "You are signed out. Sign in again in another tab, then retry.";
  if (response.ok) return null;
  const body = await response.json().catch(() => ({}));
  return body.detail ?? `The server answered ${response.status}.`;
}

// Slow or rarely used parts are loaded when they become visible.

async function load(place) {
  if (!place.dataset.load || place.closest("details:not([open])")) return;
  const address = place.dataset.load;
  place.dataset.load = "";
  place.ariaBusy = "true";
  try {
    const response = await request(address);
    const problem = await problemIn(response);
    if (problem) place.textContent = problem;
    else place.innerHTML = await response.text();
  } catch {
    place.dataset.load = address;
  }
  place.ariaBusy = "false";
}

const loadParts = (within) => all("[data-load]", within).forEach(load);
document.addEventListener("toggle", (event) => loadParts(event.target), true);

// Live updates while an experiment runs.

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

// Forms.

const draftKey = (box) => `${location.pathname} ${box.name}`;

function tell(form, message, isProblem) {
  const reply = form.querySelector(".reply");
  reply.classList.toggle("error", isProblem);
  reply.textContent = message.replaceAll("`", "");
  if (message) reply.scrollIntoView({ block: "nearest" });
}

function leave(form, address) {
  for (const box of all("[data-draft]", form)) sessionStorage.removeItem(draftKey(box));
  if ("keepPlace" in form.dataset) sessionStorage.setItem("scroll", scrollY);
  location.assign(address);
}

async function send(form, button) {
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await request(action, { method: "POST", body });
  const problem = await problemIn(response);
  if (problem) return tell(form, problem, true);
  if (response.headers.get("content-type").startsWith("text/html")) {
    const focused = document.activeElement.id;
    document.getElementById(form.dataset.preview).innerHTML = await response.text();
    return document.getElementById(focused)?.focus();
  }
  const answer = await response.json();
  if (answer.then) {
    leave(form, answer.then);
    return "leaving";
  }
  if (button?.hasAttribute("data-follows")) button.setAttribute("formaction", answer.action);
  tell(form, answer.notice, false);
  if (document.activeElement.matches("input, textarea")) document.activeElement.blur();
}

document.addEventListener("submit", async (event) => {
  const [form, button] = [event.target, event.submitter];
  if (form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  form.isStale = false;
  tell(form, "", false);
  const outcome = await send(form, button).catch(() =>
    tell(form, "The server did not answer, or the file changed. Try again.", true),
  );
  form.ariaBusy = String(outcome === "leaving");
  if (form.isStale) form.requestSubmit();
});

document.addEventListener("change", ({ target }) => {
  const form = target.form;
  if (target.matches("[data-submit]")) form.requestSubmit();
  if (target.matches("[data-remember]")) localStorage.setItem(target.name, target.value);
  if (!form?.dataset.preview || target.type === "radio") return;
  if (target.type === "file") document.getElementById(form.dataset.preview).replaceChildren();
  form.isStale = true;
  if (form.checkValidity()) form.requestSubmit();
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-draft]")) sessionStorage.setItem(draftKey(target), target.value);
});

// Keyboard shortcuts.

function move(step) {
  const links = all("a.open");
  const at = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[at < 0 ? 0 : at + step]?.focus();
}

function press(control) {
  const fold = control.closest("details");
  if (fold) fold.open = true;
  if (control.matches("summary")) fold.querySelector("textarea").focus();
  else if (control.matches("input, textarea")) control.focus();
  else control.click();
}

function inBox(event, box) {
  if (event.key !== "Enter") return;
  const { enter, noEnter } = box.dataset;
  if (noEnter !== undefined) box.blur();
  else if (enter) document.getElementById(enter).click();
  else if ((event.ctrlKey || event.metaKey) && !box.matches("[data-draft]")) {
    box.form.querySelector("button").click();
  } else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape") {
    if (isTyping) event.target.blur();
    return all(".menu[open]").forEach((menu) => menu.removeAttribute("open"));
  }
  if (isTyping) return inBox(event, event.target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // With a Korean layout, `event.key` of the P key is ㅔ.
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^Key/, "").toLowerCase();
  const control = all("[data-key]").find((each) => each.dataset.key === key);
  if (control && !event.repeat) press(control);
  else if (!control && (key === "j" || key === "k")) move(key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const { target } = event;
  for (const menu of all(".menu[open]")) if (!menu.contains(target)) menu.open = false;
  if (target.closest("[data-theme-switch]")) {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === system ? "" : wanted;
    document.cookie = `gradewell_theme=${root.dataset.theme}; path=/; max-age=31536000`;
  } else if (!target.closest("a, button, label, input, .tick") && getSelection().isCollapsed) {
    const link = target.closest("tr")?.querySelector("a.open");
    if (link && (event.ctrlKey || event.metaKey)) open(link.href);
    else link?.click();
  }
});

addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = "false")));

for (const box of all("[data-draft]")) box.value = sessionStorage.getItem(draftKey(box)) ?? box.value;
for (const box of all("[data-remember]")) box.value = localStorage.getItem(box.name) ?? "";
if (sessionStorage.getItem("scroll")) scrollTo(0, Number(sessionStorage.getItem("scroll")));
sessionStorage.removeItem("scroll");
loadParts();
if (document.querySelector("main[data-running]")) setTimeout(refresh, POLL_MS);
