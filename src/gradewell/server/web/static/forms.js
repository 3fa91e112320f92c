// Forms that are sent without leaving the page, and keep their input.

import { all, problemIn, request, word } from "./common.js";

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
    tell(form, word("no-answer"), true),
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

addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = "false")));

for (const box of all("[data-draft]")) box.value = sessionStorage.getItem(draftKey(box)) ?? box.value;
for (const box of all("[data-remember]")) box.value = localStorage.getItem(box.name) ?? "";
if (sessionStorage.getItem("scroll")) scrollTo(0, Number(sessionStorage.getItem("scroll")));
sessionStorage.removeItem("scroll");
