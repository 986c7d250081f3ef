"use strict";
// Users' text reaches the page through textContent alone, so it is never taken for markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rows = [...document.querySelectorAll(".row")];
const typed = byId("typed");
const CANNOT_TELL = "?";
const KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";
// Then no class has a key, and typing finds one.
const hasTooManyClasses = data.classes?.length > KEYS.length;

// `cells` are the labels as they will stand in the file, and `added` the names of new classes.
let state = { at: 0, cells: rows.map(() => ""), added: [] };

function restore() {
  try {
    state = JSON.parse(localStorage.getItem(data.storage)) ?? state;
  } catch {
    // `change` says that nothing is kept.
  }
}

function change(changes, message = "") {
  state = { ...state, ...changes };
  try {
    localStorage.setItem(data.storage, JSON.stringify(state));
  } catch {
    message = "This browser keeps no progress. Save before you close or reload the page.";
  }
  byId("message").textContent = message;
  typed.value = data.classes || state.cells[state.at] === CANNOT_TELL ? "" : state.cells[state.at];
  draw();
}

function classes() {
  const added = state.added.map((name) => ({ name, cell: `${data.newMark} ${name}` }));
  const all = [...(data.classes ?? []), ...added];
  if (hasTooManyClasses) return all;
  // A class such as 7 or B is its own key. The others get the keys that are left.
  const own = all.map(({ name }) => (/^[a-z0-9]$/i.test(name) ? name.toLowerCase() : null));
  const free = [...KEYS].filter((key) => !own.includes(key));
  return all.map((each, i) => ({ ...each, key: (own.indexOf(own[i]) === i && own[i]) || free.shift() }));
}

function found() {
  const text = typed.value.trim();
  const lower = text.toLowerCase();
  const rank = ({ name }) => -(name === text) - (name.toLowerCase() === lower) - name.toLowerCase().startsWith(lower);
  return classes().filter(({ name }) => name.toLowerCase().includes(lower)).sort((a, b) => rank(a) - rank(b));
}

function button(text, onclick, className, key) {
  const element = Object.assign(document.createElement("button"), { textContent: text, onclick, className });
  if (key) element.prepend(Object.assign(document.createElement("kbd"), { textContent: key }));
  return element;
}

function draw() {
  const { at, cells } = state;
  rows.forEach((row, i) => (row.hidden = i !== at));
  const done = cells.filter((cell) => cell && cell !== CANNOT_TELL).length;
  byId("count").textContent = `${done} of ${rows.length} labeled`;
  byId("place").textContent = `${at + 1} of ${rows.length}: row ${rows[at].dataset.row}`;
  byId("skip").className = cells[at] === CANNOT_TELL ? "on" : "";
  byId("steps").replaceChildren(...cells.map((cell, i) => {
    const step = button("", () => go(i), cell === CANNOT_TELL ? "skipped" : cell && "done");
    if (i === at) step.ariaCurrent = "step";
    return Object.assign(step, { ariaLabel: `Go to ${i + 1}`, tabIndex: -1 });
  }));
  if (!data.classes) {
    typed.focus();
    typed.select();
    return;
  }
  const text = typed.value.trim();
  byId("classes").replaceChildren(...found().map(({ name, cell, key }, i) => {
    const style = text && !i ? "first" : cell === cells[at] ? "on" : "";
    return button(name, () => answer(cell), style, text ? !i && "Enter" : key);
  }));
  byId("add").hidden = !text || classes().some(({ name }) => name === text);
  byId("add").textContent = `Add the new class “${text}”`;
}

function go(to, changes = {}, message = "") {
  rows[state.at].querySelector("audio")?.pause();
  document.activeElement.blur();
  change({ ...changes, at: Math.min(Math.max(to, 0), rows.length - 1) }, message);
  play();
}

function play() {
  const audio = rows[state.at].querySelector("audio");
  if (!audio) return;
  audio.currentTime = 0;
  audio.play().catch(() => {}); // Moving on at once cancels it.
}

function answer(cell, added = state.added) {
  const cells = state.cells.with(state.at, cell);
  // A class that was added by mistake goes with its last label.
  added = added.filter((name) => cells.includes(`${data.newMark} ${name}`));
  const message = cells.every(Boolean) ? "Every row has an answer. Save them with the button at the top." : "";
  go(state.at + Boolean(cell), { cells, added }, message);
}

function save() {
  const column = data.header.indexOf("label");
  const lines = [data.header, ...data.lines.map((line, i) => line.with(column, state.cells[i]))];
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = lines.map((line) => `${line.map(quoted).join(",")}\r\n`).join("");
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: data.file }).click();
  byId("message").textContent = `Look for ${data.file} among your downloads.`;
}

const actions = {
  back: () => go(state.at - 1),
  next: () => go(state.at + 1),
  skip: () => answer(CANNOT_TELL),
  clear: () => answer(""),
  add: () => answer(`${data.newMark} ${typed.value.trim()}`, [...state.added, typed.value.trim()]),
  save,
};
for (const [id, action] of Object.entries(actions)) byId(id)?.addEventListener("click", action);

byId("form").onsubmit = (event) => {
  event.preventDefault();
  if (!typed.value.trim()) return;
  if (!data.classes) answer(typed.value);
  else if (found().length) answer(found()[0].cell);
  else byId("add").focus(); // A new class takes a second Enter, so that a slip adds none.
};
if (data.classes) typed.oninput = draw;
if (hasTooManyClasses) typed.placeholder = "Type to find a class, or to name a new one";

document.onkeydown = (event) => {
  const { key } = event;
  let action;
  if (event.ctrlKey || event.metaKey) {
    action = key === "s" && save;
  } else if (key === "Escape") {
    action = () => go(state.at);
  } else if (event.target !== typed || (!data.classes && (key === "?" || key.startsWith("Arrow") && isUntouched()))) {
    const picked = !event.altKey && classes().find((each) => each.key === key.toLowerCase());
    const others = {
      ArrowLeft: actions.back,
      ArrowRight: actions.next,
      Delete: actions.clear,
      "?": actions.skip,
      "/": () => typed.focus(),
      " ": event.target === document.body && rows[state.at].querySelector("audio") && play,
    };
    if (hasTooManyClasses && key.length === 1 && !(key in others)) typed.focus();
    action = picked ? () => answer(picked.cell) : !event.altKey && others[key];
  }
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not label many rows unseen.
  if (!event.repeat || key.startsWith("Arrow")) action();
};

// While a value is being typed, the arrows move within it.
function isUntouched() {
  return typed.value === state.cells[state.at] || !typed.value;
}

// The same page may be open twice.
window.onstorage = () => {
  restore();
  draw();
};
restore();
change({});
