// Sends POST forms without leaving the page, so that a refusal or a failure loses nothing.
//
// The server answers with JSON (`then` to go to, or a `notice`), with HTML for the form's
// `data-preview`, or with a refusal. A form gets the event `saved` when its change is stored.

import { all, problemIn, request, word } from "./common.js";
import { sending } from "./drafts.js";

const TYPING_PAUSE_MS = 600;
const states = new WeakMap();
let pointerUp = null;

function stateOf(form) {
  if (!states.has(form)) states.set(form, {});
  return states.get(form);
}

function replyOf(form) {
  if (!form.querySelector(".reply")) {
    form.append(Object.assign(document.createElement("p"), { className: "reply", role: "status" }));
  }
  return form.querySelector(".reply");
}

function tell(form, message, isProblem, as = "textContent") {
  const reply = replyOf(form);
  reply.classList.toggle("error", isProblem);
  reply[as] = as === "textContent" ? message.replaceAll("`", "") : message;
  if (message) reply.scrollIntoView({ block: "nearest" });
}

function post(form, button, extra, signal) {
  const fields = new FormData(form, button);
  if (extra) fields.set(extra.name, extra.value);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.pathname;
  return request(action, { method: "POST", body, signal });
}

const isHtml = (response) =>
  !response.redirected && response.headers.get("content-type")?.startsWith("text/html");

/** Show an answer that is a preview or a refusal. Returns any other answer's JSON. */
async function show(form, response, signal) {
  if (!isHtml(response)) {
    const problem = await problemIn(response);
    return problem ? tell(form, problem, true) : response.json();
  }
  const html = await response.text();
  if (!response.ok && !form.dataset.preview) return tell(form, html, true, "innerHTML");
  await pointerUp; // a button that moves or is replaced while it is pressed gets no click
  if (signal?.aborted) return;
  const focused = document.activeElement;
  const place = document.getElementById(form.dataset.preview);
  place.innerHTML = html;
  place.ariaBusy = "false";
  if (!response.ok) place.scrollIntoView();
  if (!focused.isConnected) document.getElementById(focused.id)?.focus();
}

function cancelPreview(form) {
  clearTimeout(stateOf(form).timer);
  stateOf(form).preview?.abort();
}

/** Ask for a new preview. It never keeps the person from sending the form. */
async function preview(form) {
  cancelPreview(form);
  if (form.ariaBusy === "true" || !form.checkValidity()) return;
  const own = (stateOf(form).preview = new AbortController());
  const place = document.getElementById(form.dataset.preview);
  place.ariaBusy = "true";
  tell(form, "", false);
  try {
    await show(form, await post(form, null, null, own.signal), own.signal);
  } catch {
    if (!own.signal.aborted) tell(form, word("no-answer"), true);
  }
  if (stateOf(form).preview === own) place.ariaBusy = "false";
}

/** Returns whether the page is being left. */
async function send(form, button, extra) {
  const stored = sending(form);
  const answer = await show(form, await post(form, button, extra));
  if (!answer) return false;
  if (!button?.hasAttribute("data-keeps-draft")) stored();
  if (form.dataset.selection && !button?.hasAttribute("data-keeps-selection")) form.reset();
  const saved = new CustomEvent("saved", { bubbles: true, cancelable: true, detail: answer });
  if (!form.dispatchEvent(saved)) return false;
  if (answer.then) {
    if ("keepPlace" in form.dataset) sessionStorage.setItem("scroll", scrollY);
    const isHere = new URL(answer.then, location.href).href.split("#")[0] === location.href.split("#")[0];
    location.assign(answer.then);
    if (isHere && answer.then.includes("#")) location.reload();
    return true;
  }
  if (button?.hasAttribute("data-follows")) button.setAttribute("formaction", answer.action);
  tell(form, answer.notice, false);
  if (document.activeElement.matches("input, textarea")) document.activeElement.blur();
  return false;
}

document.addEventListener("submit", async (event) => {
  const [form, pressed] = [event.target, event.submitter];
  const method = pressed?.formMethod || form.method;
  if (method !== "post" || "plain" in form.dataset || event.defaultPrevented) return;
  event.preventDefault();
  // A refusal's `data-again` button repeats the refused request, with its own field added.
  const extra = pressed?.hasAttribute("data-again") ? pressed : null;
  const question = !extra && (pressed?.dataset.confirm ?? form.dataset.confirm);
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  if (!extra) stateOf(form).button = pressed;
  cancelPreview(form);
  form.ariaBusy = "true";
  const sent = send(form, stateOf(form).button, extra);
  tell(form, "", false);
  const isLeaving = await sent.catch(() => tell(form, word("no-answer"), true));
  form.ariaBusy = String(Boolean(isLeaving));
});

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!form?.dataset.preview) return;
  cancelPreview(form);
  const isTyped = target.matches("textarea, input:not([type=file], [type=radio], [type=checkbox])");
  stateOf(form).timer = setTimeout(() => preview(form), isTyped ? TYPING_PAUSE_MS : 0);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
  if (target.matches("[data-remember]")) localStorage.setItem(target.name, target.value);
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".reply [data-dismiss]")) tell(target.form, "", false);
});

document.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, label")) return;
  pointerUp = new Promise((resolve) => {
    const afterClick = () => setTimeout(resolve);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, afterClick, { once: true });
  });
});

addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = "false")));

for (const box of all("[data-remember]")) box.value = localStorage.getItem(box.name) ?? "";
if (sessionStorage.getItem("scroll")) scrollTo(0, Number(sessionStorage.getItem("scroll")));
sessionStorage.removeItem("scroll");
