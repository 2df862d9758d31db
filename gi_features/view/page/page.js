// Text from files and models enters the page only as text nodes.
const $ = (id) => document.getElementById(id);
const model = await (await fetch("model")).json();
const LANE_PIXELS = 16;

let frames = [];
let shown = 0;
let explained = null; // the class whose drivers are shown; null follows the answer
let upload = null;
let playTimer = null;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function placed(className, styles) {
  const made = element("div", { className });
  Object.assign(made.style, styles);
  return made;
}

const percent = (share) => `${100 * share}%`;

function barRow(name, { from, length, color, mark }, number) {
  const track = placed("track", {});
  track.append(placed("bar", { left: percent(from), width: percent(length), background: color }));
  if (mark !== undefined) track.append(placed("mark", { left: percent(mark) }));
  const value = element("td", { className: "number" }, number);
  return element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, track), value);
}

function drawClasses(frame) {
  const rows = model.classes.map((name, place) => {
    const button = element("button", { type: "button" }, name);
    button.ariaPressed = place === (explained ?? frame.chosen);
    button.onclick = () => {
      explained = place === frame.chosen ? null : place;
      show(shown);
      $("classes").querySelectorAll("button")[place].focus();
    };
    const [length, mark] = [frame.probabilities[place], model.thresholds?.[place]];
    const row = barRow(button, { from: 0, length, color: model.colors[place], mark }, length.toFixed(3));
    if (mark !== undefined) row.append(element("td", { className: "number limit" }, `| ${mark.toFixed(3)}`));
    row.classList.toggle("chosen", place === frame.chosen);
    return row;
  });
  $("classes").replaceChildren(...rows);
}

function drawDrivers(frame) {
  const place = explained ?? frame.chosen;
  const shares = model.descriptors.map((name, row) => [name, frame.shares[row][place]]);
  const span = 2 * Math.max(0.05, ...shares.map(([, share]) => Math.abs(share)));
  const rows = shares.sort((a, b) => b[1] - a[1]).map(([name, share]) => {
    const color = share < 0 ? "#9aa6b5" : model.colors[place];
    const bar = { from: 0.5 + Math.min(0, share) / span, length: Math.abs(share) / span, color, mark: 0.5 };
    return barRow(name, bar, (share < 0 ? "−" : "+") + Math.abs(share).toFixed(3));
  });
  $("drivers").replaceChildren(...rows);
  $("drivers-title").textContent = `What drove ${model.classes[place]}`;
  $("drivers-note").textContent =
    `The shares add up to the change from ${frame.baseline[place].toFixed(3)}, for ${model.reference}, ` +
    `to ${frame.probabilities[place].toFixed(3)}. Click another class to explain it.`;
}

// The last frame lasts as long as the one before it.
function endOf(index) {
  const [before, frame, next] = [frames[index - 1], frames[index], frames[index + 1]];
  return next?.seconds ?? frame.seconds + (before ? frame.seconds - before.seconds : 1);
}

function drawTimeline() {
  const canvas = $("timeline");
  const lane = LANE_PIXELS * devicePixelRatio;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = lane * model.classes.length;
  const pen = canvas.getContext("2d");
  const x = (seconds) => Math.round((canvas.width * seconds) / endOf(frames.length - 1));
  pen.font = `${0.7 * lane}px system-ui, sans-serif`;
  model.classes.forEach((name, place) => {
    const floor = (place + 1) * lane - 1;
    pen.fillStyle = "#f2f5f9";
    pen.fillRect(0, floor, canvas.width, 1 - lane);
    frames.forEach((frame, index) => {
      if (frame.no_tissue) return;
      pen.fillStyle = frame.chosen === place ? model.colors[place] : "#b9c2ce";
      const width = Math.max(1, x(endOf(index)) - x(frame.seconds));
      pen.fillRect(x(frame.seconds), floor, width, (1 - lane) * frame.probabilities[place]);
    });
    Object.assign(pen, { fillStyle: "#1c2430", strokeStyle: "#fff", lineWidth: 2, lineJoin: "round" });
    pen.strokeText(name, 4, floor - 0.22 * lane);
    pen.fillText(name, 4, floor - 0.22 * lane);
  });
  pen.fillRect(x(frames[shown].seconds), 0, 2, canvas.height);
}

function show(index) {
  const frame = frames[(shown = index)];
  $("result").hidden = false;
  $("picture").src = frame.picture;
  $("overlays").replaceChildren(...frame.overlays.map((one) => element("img", { src: one.picture, alt: "" })));
  $("layer").hidden = !frame.overlays.length;
  $("layer-name").textContent = frame.overlays.map((one) => one.name).join("; ");
  $("headline").textContent = frame.headline;
  $("note").textContent = frame.note;
  if (model.classes) {
    drawClasses(frame);
    drawDrivers(frame);
  }
  $("clip").hidden = frame.seconds === undefined;
  if ($("clip").hidden) return;
  $("position").value = index;
  $("time").textContent = `frame ${frame.frame}, ${frame.seconds.toFixed(2)} s`;
  if (model.classes) drawTimeline();
}

function pause() {
  playTimer = clearTimeout(playTimer);
  $("play").textContent = "Play";
}

function playFrom(index) {
  show(index);
  if (index + 1 === frames.length) return pause();
  $("play").textContent = "Pause";
  playTimer = setTimeout(playFrom, Math.min(500, 1000 * (endOf(index) - frames[index].seconds)), index + 1);
}

async function* messagesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

async function receive(file, signal) {
  if (file.size > model.max_bytes) {
    return `${file.name}: past the limit of ${model.max_bytes.toLocaleString("en")} bytes; use gi-features predict`;
  }
  const response = await fetch(`analyse?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file, signal });
  let clip = null;
  for await (const message of messagesOf(response)) {
    signal.throwIfAborted();
    if (message.kind === "error" || message.kind === "done") return message.error ?? "";
    if (message.kind === "clip") clip = message;
    if (message.kind !== "frame") continue;
    $("position").max = frames.push(message) - 1;
    const sampled = clip?.every > 1 ? ` (one in ${clip.every})` : "";
    $("status").textContent = file.name + (clip ? `: ${frames.length} of ${clip.expected} frames${sampled}` : "");
    if (frames.length === 1) show(0);
    else if (model.classes && frames.length % 10 === 0) drawTimeline();
  }
  return `${file.name}: the viewer stopped early; see its terminal`;
}

async function analyse(file) {
  if (!file) return;
  upload?.abort();
  const { signal } = (upload = new AbortController());
  pause();
  [frames, explained] = [[], null];
  $("result").hidden = $("error").hidden = true;
  $("status").textContent = `Reading ${file.name}…`;
  document.body.ariaBusy = true;
  const fault = await receive(file, signal).catch(() => `${file.name}: not sent; is the viewer still running?`);
  if (signal.aborted) return;
  if (frames.length) show(shown);
  else $("status").textContent = "";
  Object.assign($("error"), { textContent: fault, hidden: !fault });
  document.body.ariaBusy = false;
}

function jump(index) {
  pause();
  show(Math.max(0, index));
}

document.title = $("title").textContent = model.title;
$("charts").hidden = $("timeline").hidden = !model.classes;
$("rule").textContent = model.thresholds
  ? "The answer is the most probable class that reaches its threshold (|), or the most probable if none does."
  : "This model has no thresholds: the answer is the most probable class.";
$("file").onchange = ({ target }) => {
  analyse(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
$("file").disabled = false;
$("show-overlays").onchange = ({ target }) => ($("overlays").hidden = !target.checked);
$("position").oninput = ({ target }) => jump(target.valueAsNumber);
$("play").onclick = () => (playTimer ? pause() : playFrom((shown + 1) % frames.length));
$("timeline").onclick = ({ offsetX, target }) => {
  const seconds = (offsetX / target.clientWidth) * endOf(frames.length - 1);
  jump(frames.findLastIndex((frame) => frame.seconds <= seconds));
};
for (const name of ["dragover", "dragleave", "drop"]) {
  window.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") analyse(event.dataTransfer.files[0]);
  });
}
