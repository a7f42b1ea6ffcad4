// Which rows and cells the filters choose.

// What a row has to be, and which of its cells match.
function matcher(view) {
  const words = (view.search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const lists = words.map((word) => {
    const named = data.tests.map((test) => test.toLowerCase().includes(word));
    return data.testLists.map((list) => list.some((test) => named[test]));
  });
  const hasWord = (row, cell) => (word, n) =>
    `${row.task} ${row.title}`.toLowerCase().includes(word) || lists[n][row.targets] || lists[n][cell.tests];
  const moves = (row) =>
    row.effects.some(
      (effect, n) =>
        effect &&
        `${Math.sign(effect[0])}` === view.effect &&
        (!view.arm || data.contrasts[n].some((arm) => data.arms[arm] === view.arm)),
    );
  return (row, arm, cell) =>
    (!view.model || row.model === view.model) &&
    (!view.arm || data.arms[arm] === view.arm) &&
    (!view.status || cell.look === view.status) &&
    (!view.rule || cell.violates.includes(view.rule)) &&
    (!view.effect || moves(row)) &&
    words.every(hasWord(row, cell));
}

const control = (key) => byId("filters").elements[key];

// Sets the controls, and returns what they hold: an address may name what this run lacks.
function setFilters(view) {
  for (const key of FILTERS) {
    if (control(key).value !== (view[key] ?? "")) control(key).value = view[key] ?? "";
    if (control(key).selectedIndex < 0) control(key).value = "";
  }
  const filters = Object.fromEntries(FILTERS.map((key) => [key, control(key).value]));
  byId("clear").disabled = !Object.values(filters).some(Boolean);
  return filters;
}

function startFilters() {
  const cells = data.rows.flatMap((row) => row.cells.flat());
  const looks = Object.keys(LOOKS).filter((look) => cells.some((cell) => cell.look === look));
  const offer = (key, values, least, words = (value) => value) => {
    control(key).append(...values.map((value) => new Option(words(value), value)));
    control(key).hidden = values.length < least;
  };
  offer("model", data.models, 2);
  offer("arm", data.arms, 2);
  offer("status", looks, 1, (look) => LOOKS[look][1]);
  offer("rule", [...new Set(cells.flatMap((cell) => cell.violates))], 1, (id) => `Violates ${id}`);
  control("effect").hidden = !data.contrasts.length;
  const key = (look) => make("span", {}, make("span", { className: `cell ${look}` }, LOOKS[look][0]), LOOKS[look][1]);
  byId("legend").append(...looks.map(key));
  byId("filters").oninput = ({ target }) => go({ section: "tasks", [target.name]: target.value });
  byId("clear").onclick = () => {
    go(blank(FILTERS));
    control("search").focus();
  };
}
