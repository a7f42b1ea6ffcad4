// The run's data, and elements that several views use. Text from the run is only ever a text node.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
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

const code = (text) => make("code", {}, text);
const small = (text) => make("span", { className: "small" }, text);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// Its content is made when it is first opened.
function fold(title, content, open = false) {
  const details = make("details", { open }, make("summary", {}, title));
  const fill = async () => details.append(await content());
  if (open) fill();
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

// Answers that count toward the effect, but of which only the results are kept.
const earlier = (row, arm) => row.earlier[arm] && small(`${row.earlier[arm]} from earlier nights`);

function cellButton(row, arm, cell, onclick) {
  const [mark, words] = LOOKS[cell.look];
  const task = data.models.length > 1 ? `${row.task}, ${row.model}` : row.task;
  const title = `${task}, ${data.arms[arm]}, sample ${cell.sample}: ${words}`;
  return make("button", { className: `cell ${cell.look}`, title, ariaLabel: title, onclick }, mark);
}
