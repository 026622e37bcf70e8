"use strict";
const root = document.documentElement;
const detail = document.getElementById("detail");
const hint = "Click a frame to zoom; Escape goes back; / searches.";
const frames = Array.from(document.getElementById("frames").children, (element) => {
  const title = element.firstChild.textContent;
  const size = Number(element.dataset.size);
  return {
    element, title, size,
    name: title.slice(0, Math.max(...["", "~"].map((mark) => title.lastIndexOf(` (${mark}${element.dataset.size} ${root.dataset.unit}`)))),
    start: Number(element.dataset.start),
    y: Number(element.getAttribute("y")),
  };
});
const all = frames[0];
let zoomed = all;
let status = hint;

function zoom(target) {
  zoomed = target;
  const pixels = window.innerWidth / target.size;
  for (const frame of frames) {
    const caller = frame.y < target.y;
    const overlaps = frame.start < target.start + target.size && target.start < frame.start + frame.size;
    frame.element.classList.toggle("hidden", !overlaps);
    if (!overlaps) continue;
    frame.element.classList.toggle("caller", caller);
    frame.element.setAttribute("x", caller ? "0%" : `${(100 * (frame.start - target.start)) / target.size}%`);
    frame.element.setAttribute("width", caller ? "100%" : `${(100 * frame.size) / target.size}%`);
    frame.element.lastChild.textContent = frame.size * pixels > 20 ? frame.name : "";
  }
}

// A query matches as plain text or as a regular expression, since names hold * and (.
function matcher(query) {
  let pattern = null;
  try {
    pattern = new RegExp(query);
  } catch {}
  return (name) => query !== "" && (name.includes(query) || (pattern !== null && pattern.test(name)));
}

function search(query) {
  const matches = matcher(query);
  const found = frames.filter((frame) => frame.element.classList.toggle("match", frame !== all && matches(frame.name)));
  // Matches within matches count once.
  let sum = 0;
  let end = 0;
  for (const frame of found.sort((a, b) => a.start - b.start || b.size - a.size)) {
    if (frame.start < end) continue;
    sum += frame.size;
    end = frame.start + frame.size;
  }
  status = query === "" ? hint : `Matched: ${sum} ${root.dataset.unit}, ${((100 * sum) / (all.size || 1)).toFixed(2)}%`;
  detail.textContent = status;
}

const field = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
field.placeholder = "Search";
field.addEventListener("input", () => search(field.value));
const holder = document.createElementNS(root.namespaceURI, "foreignObject");
for (const [name, value] of Object.entries({ x: "77.2%", y: 6, width: "22%", height: 28 })) holder.setAttribute(name, value);
holder.append(field);
root.append(holder);

for (const frame of frames) {
  frame.element.addEventListener("click", () => zoom(frame));
  frame.element.addEventListener("mouseenter", () => (detail.textContent = frame.title));
  frame.element.addEventListener("mouseleave", () => (detail.textContent = status));
}
window.addEventListener("resize", () => zoom(zoomed));
window.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    field.value = "";
    field.blur();
    search("");
    zoom(all);
  } else if (event.target !== field && (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
    event.preventDefault();
    field.focus();
  }
});

root.setAttribute("width", "100%");
field.value = new URLSearchParams(location.search).get("search") ?? "";
search(field.value);
zoom(all);
