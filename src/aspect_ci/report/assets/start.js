// Keeps the page in step with its address.

function show() {
  const view = readAddress();
  showGrid(setFilters(view));
  showCell(view);
}

const showSection = () => byId(readAddress().section)?.scrollIntoView();

// A link within the page keeps the filters. A table's row stands for its first link.
function follow(event) {
  const { target } = event;
  const row = getSelection().isCollapsed ? target.closest("tr") : null;
  const href = (target.closest("a") ?? row?.querySelector("a"))?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = readAddress(href);
  if (wanted.task) return goToCell(wanted);
  go(wanted, true);
  showSection();
}

startTables();
startFilters();
startGrid();
startDialog();
addEventListener("click", follow);
for (const event of ["view", "popstate", "pageshow"]) addEventListener(event, show);
show();
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") showSection();
