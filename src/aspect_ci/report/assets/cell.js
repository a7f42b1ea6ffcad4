// The dialog that shows one cell beside the same sample of another arm.

const dialog = byId("detail");

function testList(title, tests, open) {
  const item = ([test, message]) => make("li", {}, code(test), message && make("pre", {}, message));
  const list = () => make("ul", {}, tests.map(item));
  return tests.length && fold(`${title} (${tests.length})`, list, open && tests.length <= 20);
}

function ruleList(title, rules, open) {
  const item = ([says, line]) => make("li", {}, make("bdi", {}, says), line && make("pre", {}, line));
  return rules.length && fold(`${title} (${rules.length})`, () => make("ul", {}, rules.map(item)), open);
}

function diffView({ files }) {
  const views = files.map(({ text, kinds }) => {
    const lines = text.split("\n");
    const spans = [...kinds].map((kind, n) => make("span", { className: kind }, `${lines[n]}\n`));
    return make("pre", { className: "diff", tabIndex: -1 }, spans);
  });
  const link = ({ path, added, removed }, n) => {
    const onclick = () => {
      views[n].scrollIntoView();
      views[n].focus({ preventScroll: true });
    };
    return make("li", {}, make("button", { onclick }, code(path)), small(` +${added} −${removed}`));
  };
  return [
    make("h4", {}, files.length > 1 ? `Diff of ${files.length} files` : "Diff"),
    files.length > 1 && make("ul", { className: "files" }, files.map(link)),
    ...views,
  ];
}

async function promptView(keys) {
  return make("pre", {}, (await Promise.all(keys.map((key) => unpack(data.texts[key])))).join(""));
}

async function transcriptView(path) {
  const steps = Object.hasOwn(data.transcripts, path) ? await unpack(data.transcripts[path]) : null;
  const step = ([kind, title, text]) => {
    const view = text && make("pre", {}, text);
    const name = make("b", {}, title);
    const parts = kind === "given" ? fold([name, ` ${text.slice(0, 200)}`], () => view) : [name, view];
    return make("li", { className: kind }, parts);
  };
  const href = `./${path.split("/").map(encodeURIComponent).join("/")}`;
  return make(
    "div",
    {},
    steps ? make("ol", { className: "transcript" }, steps.map(step)) : make("p", {}, "It is not in this page."),
    make("p", { className: "small" }, "The run's folder has ", make("a", { href }, "the whole file"), "."),
  );
}

function sideView(row, details, arm, index) {
  const side = make("div", { className: "side" });
  const choose = (other) => {
    const next = sideView(row, details, arm, other);
    side.replaceWith(next);
    next.querySelector("[aria-pressed]").focus();
    const place = placeOf(row, arm, row.cells[arm][other]);
    shownCell = cellKey(place); // so that the other side stays as it is
    go(place);
  };
  const buttons = row.cells[arm].map((cell, n) => cellButton(row, arm, cell, () => choose(n)));
  const [cell, detail] = [row.cells[arm][index], details[arm][index]];
  const state = cell ? `sample ${cell.sample}: ${LOOKS[cell.look][1]}` : "no answer in this run";
  const samples = make("div", { className: "cells" }, buttons);
  side.append(make("div", {}, make("h3", {}, code(data.arms[arm])), samples, state, earlier(row, arm)));
  if (!cell) return side;
  buttons[index].setAttribute("aria-pressed", "true");
  const edited = detail.files.length > 0;
  const reply = detail.answer && fold("Reply", () => make("pre", {}, detail.answer), !edited);
  side.append(
    make(
      "div",
      {},
      make("p", { className: "small" }, detail.facts.join(" · ")),
      detail.reason && make("pre", {}, detail.reason),
      !edited && reply,
      ruleList("Violated rules", detail.violated, true),
      testList("Broken tests", detail.broken, true),
      testList("Targets that still fail", detail.failing, true),
      testList("Dropped edits to tests", detail.dropped, true),
      testList("Fixed tests", detail.fixed, false),
      ruleList("Followed rules", detail.followed, false),
      edited && reply,
      detail.prompt.length && fold("Prompt", () => promptView(detail.prompt)),
      detail.transcript && fold("Transcript", () => transcriptView(detail.transcript)),
    ),
    make("div", {}, edited ? diffView(detail) : make("p", { className: "small" }, "Nothing was applied.")),
  );
  return side;
}

const placeOf = (row, arm, cell) => ({ task: row.task, by: row.model, in: data.arms[arm], sample: cell.sample });
const cellKey = (view) => JSON.stringify(CELL.map((key) => String(view[key] ?? "")));
let shownCell;

// The other side of the contrast that this arm is in.
function armsToShow(arm) {
  return data.contrasts.find((pair) => pair[1] === arm) ?? data.contrasts.find((pair) => pair[0] === arm) ?? [arm];
}

async function showCell(view) {
  const key = cellKey(view);
  if (key === shownCell) return;
  shownCell = key;
  const row = data.rows.find((one) => one.task === view.task && one.model === view.by);
  const arm = data.arms.indexOf(view.in);
  if (!row || arm < 0) return dialog.close();
  const details = await unpack(row.detail);
  if (key !== shownCell) return;
  const arms = armsToShow(arm);
  const same = (other) => Math.max(row.cells[other].findIndex((cell) => `${cell.sample}` === view.sample), 0);
  byId("detail-title").replaceChildren(code(row.task), " ", small(row.model));
  byId("sides").replaceChildren(...arms.map((other) => sideView(row, details, other, same(other))));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  const [first, own] = [0, arms.indexOf(arm)].map((n) => byId("sides").children[n]);
  if (own.offsetTop > first.offsetTop) byId("sides").prepend(own); // stacked, on a phone
}

function startDialog() {
  const isOutside = ({ clientX: x, clientY: y, target }) => {
    const box = dialog.getBoundingClientRect();
    return target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom);
  };
  let pressedOutside = false;
  dialog.onpointerdown = (event) => (pressedOutside = isOutside(event));
  dialog.onclick = (event) => void (pressedOutside && isOutside(event) && dialog.close());
  dialog.onclose = () => !dialog.open && readAddress().task && leaveCell();
}
