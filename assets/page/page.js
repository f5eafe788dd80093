"use strict";
// The trace's own text reaches the page only through textContent.

const element = (id) => document.getElementById(id);
const steps = JSON.parse(element("data").textContent);
const parts = [...element("parts").content.firstElementChild.children];
const graph = element("graph");
const SMALLEST_READABLE = 0.6;

let current = -1;
// The scene's point in the middle of the picture, and pixels to a unit.
let camera = { x: 0, y: 0, zoom: 1 };

function look(change) {
  camera = { ...camera, ...change };
  const width = graph.clientWidth / camera.zoom;
  const height = graph.clientHeight / camera.zoom;
  graph.setAttribute("viewBox", [camera.x - width / 2, camera.y - height / 2, width, height].join(" "));
}

function fit() {
  const [x, y, width, height] = steps[current].stage;
  const zoom = Math.min(1.25, (graph.clientWidth - 24) / width, (graph.clientHeight - 24) / height);
  look({ x: x + width / 2, y: y + height / 2, zoom: Math.max(zoom, 0.001) });
}

function centre(zoom) {
  const focus = steps[current].focus;
  if (focus) look({ x: focus[0], y: focus[1], zoom });
}

function follow(previous) {
  const { stage, focus } = steps[current];
  if (String(previous?.stage) !== String(stage)) {
    fit();
    if (camera.zoom < SMALLEST_READABLE) centre(1);
  } else if (focus) {
    const outside = (distance, extent) => Math.abs(distance) * camera.zoom > extent / 2 - 8;
    if (outside(focus[0] - camera.x, graph.clientWidth) || outside(focus[1] - camera.y, graph.clientHeight)) {
      centre(camera.zoom);
    }
  }
}

function textLine(text) {
  const line = document.createElement("div");
  line.className = { "+": "added", "-": "removed" }[text[0]] ?? "";
  line.textContent = text;
  return line;
}

function show(index) {
  if (!steps[index] || index === current) return;
  const previous = steps[current];
  const step = steps[index];
  rows[current]?.removeAttribute("aria-current");
  current = index;
  rows[index].setAttribute("aria-current", "step");
  rows[index].scrollIntoView({ block: "nearest" });
  element("slider").value = index;
  element("headline").textContent = step.headline;
  element("caption").textContent = step.caption;
  element("text").replaceChildren();
  step.text.forEach((line) => element("text").append(textLine(line)));
  graph.replaceChildren();
  step.parts.forEach((part) => graph.append(parts[part].cloneNode(true)));
  follow(previous);
  location.replace(`#step-${step.step}`);
}

function showLinkedStep() {
  show(Math.max(0, steps.findIndex((step) => location.hash === `#step-${step.step}`)));
}

const commands = {
  next: () => show(current + 1),
  previous: () => show(current - 1),
  "next-change": () => show(steps.findIndex((step, index) => index > current && step.changed)),
  "previous-change": () => show(steps.findLastIndex((step, index) => index < current && step.changed)),
  fit,
  centre: () => centre(1),
};

const keys = {
  ArrowRight: commands.next,
  ArrowDown: commands.next,
  ArrowLeft: commands.previous,
  ArrowUp: commands.previous,
  n: commands["next-change"],
  p: commands["previous-change"],
  f: commands.fit,
  c: commands.centre,
  Home: () => show(0),
  End: () => show(steps.length - 1),
};

const rows = steps.map((step, index) => {
  const row = document.createElement("button");
  row.textContent = `${step.step} ${step.headline}`;
  row.classList.toggle("changed", step.changed);
  row.onclick = () => show(index);
  return element("steps").appendChild(row);
});

for (const [id, command] of Object.entries(commands)) element(id).onclick = command;
element("slider").max = steps.length - 1;
element("slider").oninput = (event) => show(Number(event.target.value));

onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
};
onresize = () => look({});
onhashchange = showLinkedStep;

graph.onpointermove = (event) => {
  if (event.buttons) look({ x: camera.x - event.movementX / camera.zoom, y: camera.y - event.movementY / camera.zoom });
};
graph.onwheel = (event) => {
  event.preventDefault();
  const box = graph.getBoundingClientRect();
  const zoom = Math.min(4, Math.max(0.001, camera.zoom * Math.exp(-event.deltaY / 400)));
  // The point under the pointer stays there.
  const shift = 1 / camera.zoom - 1 / zoom;
  const x = camera.x + (event.clientX - box.x - box.width / 2) * shift;
  look({ x, y: camera.y + (event.clientY - box.y - box.height / 2) * shift, zoom });
};

showLinkedStep();
