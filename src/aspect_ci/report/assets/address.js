// The address holds the section, the filters and the open cell: #tasks&status=timeout&task=shop/t1

const FILTERS = ["search", "model", "arm", "status", "rule", "effect"];
const CELL = ["task", "by", "in", "sample"];

function readAddress(hash = location.hash) {
  const parts = [...new URLSearchParams(hash.slice(1))];
  const section = parts.find(([, value]) => !value)?.[0];
  return { ...Object.fromEntries(parts.filter(([, value]) => value)), ...(section && { section }) };
}

function addressOf(view) {
  const set = [...FILTERS, ...CELL].filter((key) => view[key]).map((key) => [key, view[key]]);
  return `#${[view.section, String(new URLSearchParams(set))].filter(Boolean).join("&")}`;
}

// `step` adds an entry to the browser's history, so that Back undoes the change.
function go(changes, step = false) {
  const address = addressOf({ ...readAddress(), ...changes });
  if (step) history.pushState({ stepped: true }, "", address);
  else history.replaceState(history.state, "", address);
  dispatchEvent(new Event("view"));
}

const blank = (keys) => Object.fromEntries(keys.map((key) => [key, ""]));
const goToCell = (place) => go({ ...blank(CELL), ...place }, true);

function leaveCell() {
  if (history.state?.stepped) history.back();
  else go(blank(CELL)); // the page was opened at this cell
}
