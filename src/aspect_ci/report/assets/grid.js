// The task grid. It is one stop for Tab, and the arrow keys move within it.

const PAGE = 100;
const grid = byId("grid");
let chosen; // the filters, what they match, and the rows that have a match

function effectTitle([a, b]) {
  const against = a ? ` against ${data.arms[a]}` : "";
  return data.contrasts.length > 1 ? `Effect of ${data.arms[b]}${against}` : "Effect";
}

function column(title, properties, ...children) {
  const cell = make("td", properties, ...children);
  cell.dataset.column = title;
  return cell;
}

function rowView(row) {
  const open = (arm, cell) => () => goToCell(placeOf(row, arm, cell));
  const sides = row.cells.map((cells, arm) => {
    const buttons = cells.map((cell) => {
      const button = cellButton(row, arm, cell, open(arm, cell));
      if (chosen.narrows) button.classList.add(chosen.matches(row, arm, cell) ? "match" : "faded");
      return button;
    });
    return column(data.arms[arm], { className: "arm" }, make("div", { className: "cells" }, buttons), earlier(row, arm));
  });
  const effects = row.effects.map((effect, n) => {
    const [value, text] = effect ?? [0, "–"];
    const className = `n ${value > 0 ? "gain" : value < 0 ? "loss" : ""}`;
    return column(effectTitle(data.contrasts[n]), { className }, text);
  });
  const found = row.cells.map((cells, arm) => cells.find((cell) => chosen.matches(row, arm, cell)));
  const arm = found[1] ? 1 : found.findIndex(Boolean);
  const name = make("button", { className: "task", onclick: open(arm, found[arm]) }, code(row.task));
  const about = [row.title, data.models.length > 1 && row.model].filter(Boolean).join(" · ");
  const view = make("tr", {}, make("td", {}, name, about && small(about)), sides, effects);
  for (const button of view.querySelectorAll("button")) button.tabIndex = -1;
  return view;
}

function showMore() {
  const body = grid.tBodies[0];
  body.append(...chosen.rows.slice(body.rows.length, body.rows.length + PAGE).map(rowView));
  if (!body.querySelector('[tabindex="0"]')) body.querySelector("button")?.setAttribute("tabindex", 0);
  const matching = chosen.narrows ? `${count(chosen.cells, "matching cell")}. ` : "";
  byId("count").textContent = `${matching}Showing ${body.rows.length} of ${count(chosen.rows.length, "row")}.`;
  byId("more").hidden = body.rows.length === chosen.rows.length;
  fitTables();
}

function showGrid(filters) {
  const key = JSON.stringify(filters);
  if (key === chosen?.key) return;
  const matches = matcher(filters);
  const counts = data.rows.map(
    (row) => row.cells.flatMap((cells, arm) => cells.filter((cell) => matches(row, arm, cell))).length,
  );
  const rows = data.rows.filter((_, n) => counts[n]);
  const cells = counts.reduce((sum, n) => sum + n, 0);
  const narrows = cells < rows.reduce((sum, row) => sum + row.cells.flat().length, 0);
  chosen = { key, matches, rows, cells, narrows };
  grid.tBodies[0].replaceChildren();
  showMore();
}

function moveFocus(event) {
  const row = event.target.closest("tr");
  const buttons = (of) => [...(of?.querySelectorAll("button") ?? [])];
  const at = buttons(row).indexOf(event.target);
  const same = (other) => buttons(other)[at] ?? buttons(other).at(-1);
  const moves = {
    ArrowLeft: () => buttons(row)[at - 1],
    ArrowRight: () => buttons(row)[at + 1],
    ArrowUp: () => same(row.previousElementSibling),
    ArrowDown: () => same(row.nextElementSibling),
    Home: () => buttons(row)[0],
    End: () => buttons(row).at(-1),
  };
  if (!moves[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  moves[event.key]()?.focus();
}

function startGrid() {
  const rank = (row) => row.effects[0]?.[0] ?? Infinity;
  data.rows.sort((a, b) => rank(a) - rank(b) || 0);
  const arms = data.arms.map((arm) => make("th", {}, code(arm)));
  const effects = data.contrasts.map((pair) => make("th", { className: "n" }, effectTitle(pair)));
  grid.tHead.append(make("tr", {}, make("th", {}, "Task"), arms, effects));
  grid.onkeydown = moveFocus;
  grid.addEventListener("focusin", ({ target }) => {
    grid.querySelector('[tabindex="0"]').tabIndex = -1;
    target.tabIndex = 0;
  });
  byId("more").onclick = showMore;
}
