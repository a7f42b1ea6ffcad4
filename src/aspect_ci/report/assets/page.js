"use strict";
// The task grid and a cell's detail. Text from the run is only ever added as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 100;
const LOOKS = {
  resolved: ["✓", "resolved"],
  unresolved: ["–", "unresolved"],
  broke: ["✕", "unresolved, broke tests"],
  catastrophic: ["!", "catastrophic"],
  timeout: ["T", "timeout"],
  no_edit: ["?", "no edit"],
  bad_edit: ["≠", "bad edit"],
  truncated: ["…", "truncated"],
  missing: ["", "missing"],
};

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const look = ([, status, broken]) => (status === "unresolved" && broken ? "broke" : status);
const code = (text) => make("code", {}, text);
const small = (text) => make("span", { className: "small" }, text);

function cellButtons(row, arm, choose) {
  const buttons = row.cells[arm].map((cell, index) => {
    const [mark, words] = LOOKS[look(cell)];
    const title = `${data.arms[arm]}, sample ${cell[0]}: ${words}`;
    const properties = { className: `cell ${look(cell)}`, title, ariaLabel: title };
    return make("button", { ...properties, onclick: () => choose(index) }, mark);
  });
  return make("div", { className: "cells" }, buttons);
}

// A cell's detail

function fold(title, content, open = false) {
  const details = make("details", { open }, make("summary", {}, title));
  const fill = async () => details.append(await content());
  if (open) fill();
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

function testList(title, tests, open) {
  const item = ([test, message]) => make("li", {}, code(test), message && make("pre", {}, message));
  const list = () => make("ul", {}, tests.map(item));
  return tests.length && fold(`${title} (${tests.length})`, list, open && tests.length <= 20);
}

function diffView({ diff, kinds }) {
  if (!diff) return make("p", { className: "small" }, "Nothing was applied.");
  const lines = diff.split("\n");
  const spans = [...kinds].map((kind, n) => make("span", { className: kind }, `${lines[n]}\n`));
  return make("pre", { className: "diff" }, spans);
}

async function promptView(keys) {
  return make("pre", {}, (await Promise.all(keys.map((key) => unpack(data.texts[key])))).join(""));
}

function sideView(row, details, arm, index) {
  const side = make("div", { className: "side" });
  const choose = (other) => {
    const next = sideView(row, details, arm, other);
    side.replaceWith(next);
    next.querySelector("[aria-pressed]").focus();
  };
  const buttons = cellButtons(row, arm, choose);
  const [cell, detail] = [row.cells[arm][index], details[arm][index]];
  const state = cell ? `sample ${cell[0]}: ${LOOKS[look(cell)][1]}` : "not run";
  side.append(make("div", {}, make("h3", {}, code(data.arms[arm])), buttons, state));
  if (!cell) return side;
  buttons.children[index].setAttribute("aria-pressed", "true");
  const transcript = `./${detail.transcript.split("/").map(encodeURIComponent).join("/")}`;
  side.append(
    make(
      "div",
      {},
      make("p", { className: "small" }, detail.facts.join(" · ")),
      detail.reason && make("pre", {}, detail.reason),
      testList("Broken tests", detail.broken, true),
      testList("Targets that still fail", detail.failing, true),
      testList("Fixed tests", detail.fixed, false),
      testList("Dropped edits to tests", detail.dropped, true),
    ),
    make("div", {}, make("h4", {}, "Diff"), diffView(detail)),
    make(
      "div",
      {},
      detail.answer && fold("Answer", () => make("pre", {}, detail.answer), !detail.diff),
      detail.prompt.length && fold("Prompt", () => promptView(detail.prompt)),
      detail.transcript && make("a", { href: transcript }, "Transcript"),
    ),
  );
  return side;
}

async function openCell(row, arm, index) {
  const details = await unpack(row.detail);
  const sample = row.cells[arm][index][0];
  const arms = data.arms.length > 1 ? [0, arm || 1] : [0];
  const same = (other) => Math.max(row.cells[other].findIndex(([n]) => n === sample), 0);
  byId("detail-title").replaceChildren(code(row.task), " ", small(row.model));
  byId("sides").replaceChildren(...arms.map((other) => sideView(row, details, other, same(other))));
  byId("detail").showModal();
  byId("detail").scrollTop = 0;
  const [first, chosen] = [0, arms.indexOf(arm)].map((n) => byId("sides").children[n]);
  if (chosen.offsetTop > first.offsetTop) chosen.scrollIntoView(); // stacked, on a phone
}

// The grid

function effectView(effect) {
  const [value, text] = effect ?? [0, "–"];
  return make("td", { className: `n ${value > 0 ? "gain" : value < 0 ? "loss" : ""}` }, text);
}

function rowView(row) {
  const about = [row.title, data.models.length > 1 && row.model].filter(Boolean).join(" · ");
  const cells = data.arms.map((_, arm) =>
    make("td", {}, cellButtons(row, arm, (index) => openCell(row, arm, index))),
  );
  const name = make("td", {}, code(row.task), about && small(about));
  return make("tr", {}, name, cells, row.effects.map(effectView));
}

function matching() {
  const [search, model, status, move] = ["search", "model", "status", "move"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/);
  return data.rows.filter(
    (row) =>
      words.every((word) => `${row.task} ${row.title}`.toLowerCase().includes(word)) &&
      (!model || row.model === model) &&
      (!status || row.cells.flat().some((cell) => look(cell) === status)) &&
      (!move || row.effects.some((effect) => effect && Math.sign(effect[0]) === Number(move))),
  );
}

function showRows(from) {
  const [rows, body] = [matching(), byId("grid").tBodies[0]];
  if (!from) body.replaceChildren();
  body.append(...rows.slice(from, from + PAGE).map(rowView));
  byId("count").textContent = `Showing ${body.rows.length} of ${rows.length}. Choose a cell to see its answer.`;
  byId("more").hidden = body.rows.length === rows.length;
}

function start() {
  const rank = (row) => row.effects[0]?.[0] ?? Infinity;
  data.rows.sort((a, b) => rank(a) - rank(b) || 0);
  const present = new Set(data.rows.flatMap((row) => row.cells.flat().map(look)));
  for (const [kind, [mark, words]] of Object.entries(LOOKS)) {
    if (!present.has(kind)) continue;
    byId("status").add(new Option(words, kind));
    byId("legend").append(make("span", {}, make("span", { className: `cell ${kind}` }, mark), ` ${words}`));
  }
  for (const model of data.models) byId("model").add(new Option(model, model));
  byId("model").hidden = data.models.length < 2;
  byId("move").hidden = data.arms.length < 2;
  const effects = data.arms.slice(1).map((arm) => (data.arms.length > 2 ? `Effect of ${arm}` : "Effect"));
  byId("grid").tHead.append(
    make(
      "tr",
      {},
      make("th", {}, "Task"),
      data.arms.map((arm) => make("th", {}, code(arm))),
      effects.map((title) => make("th", { className: "n" }, title)),
    ),
  );
  byId("filters").oninput = () => showRows(0);
  byId("more").onclick = () => showRows(byId("grid").tBodies[0].rows.length);
  byId("detail").onclick = ({ target }) => {
    if (target === byId("detail")) target.close();
  };
  showRows(0);
}

start();
