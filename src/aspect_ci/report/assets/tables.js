// A table that is too wide for the screen is stacked, since scrolling sideways would cut numbers.

function fitTables() {
  const frames = [...document.querySelectorAll(".scroll")];
  for (const frame of frames) frame.classList.remove("stacked");
  const wide = frames.filter((frame) => frame.scrollWidth > frame.clientWidth);
  for (const frame of wide) frame.classList.add("stacked");
}

function startTables() {
  let width = innerWidth; // a phone's height changes as it scrolls
  addEventListener("resize", () => width !== (width = innerWidth) && fitTables());
  addEventListener("toggle", ({ target }) => target.querySelector("table") && fitTables(), true);
}
