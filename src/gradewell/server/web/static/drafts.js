// Drafts: what is typed into a POST form stays in this browser until the server has stored it.
//
// A form is known by `data-form`, or else by its action's path. `data-no-draft` leaves out a form
// or a field. `data-home` is the page that shows the form, if the open one may not.

import { all } from "./common.js";

const words = document.getElementById("draft-parts");
const PREFIX = `gradewell draft ${JSON.stringify(words.dataset.owner)} `;
const FIELDS = "textarea[name], select[name], input[name]";
const LEFT_OUT = "[type=hidden], [type=password], [type=file], [data-remember], .tick *";
const unstored = new Set(); // forms whose draft the browser had no room for
const restored = new WeakSet();

const part = (name) => words.content.querySelector(`.${name}`).cloneNode(true);
const isKept = (form) => form?.matches("[method=post]:not([data-plain], [data-no-draft])");
const keptForms = () => all("form").filter(isKept);
const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
const isText = (field) => !isTick(field) && !field.matches("select");
const valueOf = (field) => (isTick(field) ? field.checked : field.value);
const pathOf = (form) => new URL(form.getAttribute("action") ?? "", location.href).pathname;

function savedValueOf(field) {
  if (isTick(field)) return field.defaultChecked;
  if (isText(field)) return field.defaultValue.replace(/\r\n?/g, "\n");
  return ([...field.options].find((each) => each.defaultSelected) ?? field.options[0])?.value;
}

function keyOf(form) {
  if (form.dataset.form) return PREFIX + form.dataset.form;
  const twins = keptForms().filter((each) => !each.dataset.form && pathOf(each) === pathOf(form));
  const hidden = twins.length > 1 ? all("[type=hidden]", form).map((each) => each.value) : [];
  return PREFIX + [pathOf(form), ...hidden].join(" ");
}

function fieldsOf(form) {
  const fields = new Map();
  for (const field of all(FIELDS, form)) {
    if (field.matches(LEFT_OUT) || field.closest("[data-no-draft]")) continue;
    let name = isTick(field) ? `${field.name}=${field.value}` : field.name;
    while (fields.has(name)) name += "+";
    fields.set(name, field);
  }
  return fields;
}

function read(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function storedKeys() {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  } catch {
    return []; // the browser allows no storage
  }
}

function save(form) {
  const [key, present] = [keyOf(form), fieldsOf(form)];
  // Text whose field is gone from the form is kept too.
  const fields = (read(key)?.fields ?? []).filter((each) => each.isText && !present.has(each.name));
  for (const [name, field] of present) {
    const [value, was] = [valueOf(field), savedValueOf(field)];
    if (value !== was) fields.push({ name, value, was, isText: isText(field) });
  }
  const isTyped = fields.some((each) => each.isText);
  const home = form.dataset.home ?? location.pathname + location.search;
  const title = form.dataset.title ?? document.title.replace(/ · gradewell$/, "");
  unstored.delete(form);
  try {
    if (isTyped) localStorage.setItem(key, JSON.stringify({ home, title, fields }));
    else localStorage.removeItem(key);
  } catch {
    if (isTyped) unstored.add(form);
  }
}

function fill(form, draft) {
  for (const [name, field] of fieldsOf(form)) {
    const typed = draft?.fields.find((each) => each.name === name);
    field[isTick(field) ? "checked" : "value"] = typed ? typed.value : savedValueOf(field);
  }
}

function restore(form) {
  const [draft, fields] = [read(keyOf(form)), fieldsOf(form)];
  if (!draft) return;
  const note = part("restored");
  let isNew = false;
  for (const { name, value, was, isText } of draft.fields) {
    const field = fields.get(name);
    if (!field || value === savedValueOf(field)) continue;
    field[isTick(field) ? "checked" : "value"] = value;
    isNew = true;
    for (let fold = field; (fold = fold.parentElement?.closest("details")); ) fold.open = true;
    if (isText && was !== savedValueOf(field)) {
      note.append(part("changed-meanwhile"));
      note.lastChild.querySelector("q").textContent = savedValueOf(field);
    }
  }
  if (!isNew) return save(form);
  note.querySelector("button").addEventListener("click", () => discard(form));
  form.prepend(note);
  form.dispatchEvent(new Event("draft-restored", { bubbles: true }));
}

/** List the drafts that this page can't show in their forms. */
function listOthers() {
  const shown = new Map(keptForms().map((form) => [keyOf(form), fieldsOf(form)]));
  const menu = part("unsaved");
  for (const key of storedKeys()) {
    const draft = read(key);
    const texts = draft?.fields.filter((each) => each.isText && !shown.get(key)?.has(each.name));
    if (!texts?.length) continue;
    const item = part("unsaved-item");
    Object.assign(item.querySelector("a"), { href: draft.home, textContent: draft.title });
    item.querySelector(".text").textContent = texts.map((each) => each.value).join("\n");
    item.querySelector("button").addEventListener("click", () => {
      localStorage.removeItem(key);
      listOthers();
    });
    menu.querySelector(".card").append(item);
  }
  const count = all(".unsaved-item", menu).length;
  menu.querySelector(".count").textContent = count;
  menu.open = document.querySelector(".unsaved")?.open;
  document.querySelector(".unsaved")?.remove();
  if (count) document.querySelector(".top .own").prepend(menu);
}

export const hasDraft = (name) => read(PREFIX + name) !== null;

export function discard(form) {
  fill(form, null);
  form.querySelector(".restored")?.remove();
  save(form);
}

/** Note a form's values as it is sent. Call the result when the server has stored them. */
export function sending(form) {
  if (!isKept(form)) return () => {};
  const sent = [...fieldsOf(form).values()].map((field) => [field, valueOf(field)]);
  return () => {
    // What was typed while the request was under way differs from these, and so stays a draft.
    for (const [field, value] of sent) {
      const now = valueOf(field);
      if (isTick(field)) Object.assign(field, { defaultChecked: value, checked: now });
      else if (isText(field)) Object.assign(field, { defaultValue: value, value: now });
      else for (const each of field.options) each.defaultSelected = each.value === value;
    }
    form.querySelector(".restored")?.remove();
    save(form);
  };
}

function restoreNewForms() {
  const fresh = keptForms().filter((form) => !restored.has(form));
  for (const form of fresh) restored.add(form);
  fresh.forEach(restore);
  listOthers();
}

const holdsForm = (node) => node.matches?.("form, :has(form)");
new MutationObserver((changes) => {
  const nodes = changes.flatMap((each) => [...each.addedNodes, ...each.removedNodes]);
  if (nodes.some(holdsForm)) restoreNewForms();
}).observe(document.body, { childList: true, subtree: true });

document.addEventListener("input", ({ target }) => isKept(target.form) && save(target.form));

// Two tabs with the same form show the same draft, so neither overwrites text that it never had.
addEventListener("storage", ({ key }) => {
  if (!key?.startsWith(PREFIX)) return;
  const draft = read(key);
  if (draft) for (const form of keptForms()) if (keyOf(form) === key) fill(form, draft);
  listOthers();
});

// The next person at this computer must not find them.
document.addEventListener("submit", (event) => {
  if (pathOf(event.target) !== "/sign-out") return;
  const keys = storedKeys();
  if (keys.length && !confirm(part("signing-out").textContent)) return event.preventDefault();
  for (const key of keys) localStorage.removeItem(key);
});

addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());

restoreNewForms();
