// Folds long lists and filters them. Without it the page shows everything.
"use strict";
const form = document.getElementById("filter");
const status = document.getElementById("status");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const textOf = (elements) => elements.map((it) => it.textContent).join(" ").toLowerCase();
const number = (count) => count.toLocaleString("en");

const groups = all("[data-fold]").map((body) => {
  const list = body.closest("[data-list]");
  const about = list ? textOf([...all("h3 [data-about]", list), ...all("[data-about]", body)]) : "";
  const lines = all("[data-line]", body).map((row) => ({ row, text: `${about} ${textOf([...row.cells])}` }));
  const more = body.insertRow();
  const cell = more.insertCell();
  const button = cell.appendChild(document.createElement("button"));
  const group = { body, list, lines, more, button, open: false };
  more.className = "more";
  cell.colSpan = lines.length ? lines[0].row.cells.length : 1;
  button.addEventListener("click", () => {
    group.open = !group.open;
    update();
  });
  return group;
});

// Shows the lines of a group that pass the filter, and gives their number.
function show({ body, list, lines, more, button, open }, filter) {
  const fits = ["register", "severity"].every((key) => !filter[key] || body.dataset[key] === filter[key]);
  const passing = lines.filter(({ text }) => !list || (fits && filter.words.every((word) => text.includes(word))));
  const fold = Number(body.dataset.fold) * (filter.isOn ? 10 : 1);
  const folds = passing.length > fold + 2;
  const shown = new Set(folds && !open ? passing.slice(0, fold) : passing);
  for (const line of lines) line.row.hidden = !shown.has(line);
  body.hidden = filter.isOn && passing.length === 0;
  more.hidden = !folds;
  more.classList.toggle("open", open);
  button.textContent = open ? "Show fewer" : `${number(passing.length - fold)} more`;
  return list ? passing.length : 0;
}

function update() {
  const { words, register, severity } = form.elements;
  const filter = { words: words.value.toLowerCase().match(/\S+/g) ?? [], register: register.value, severity: severity.value };
  filter.isOn = Boolean(filter.words.length || filter.register || filter.severity);
  const found = groups.reduce((sum, group) => sum + show(group, filter), 0);
  const isEmpty = (it) => filter.isOn && !it.querySelector("tbody[data-severity]:not([hidden])");
  for (const it of all("section, [data-overview], [data-list]")) it.hidden = isEmpty(it);
  const terms = [words.value.trim() && `“${words.value.trim()}”`, filter.register, filter.severity].filter(Boolean);
  status.firstChild.textContent = `${number(found)} of the listed lines ${found === 1 ? "matches" : "match"} ${terms.join(", ")}.`;
  status.hidden = !filter.isOn;
}

form.addEventListener("input", () => {
  update();
  scrollTo({ top: Math.min(scrollY, document.querySelector(".tiles").getBoundingClientRect().bottom + scrollY) });
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const field of all("input, select", form)) field.value = "";
  update();
});
// A link to a section that the filter hides must bring it back.
for (const link of all("a[href^='#']")) {
  link.addEventListener("click", () => document.querySelector(link.hash).hidden && form.reset());
}
form.hidden = false;
update();
