// The page around the panels: the nodes' figures, the camera's controls and the log.
import { Panel, make, pause } from "./panel.js";

const part = (id) => document.getElementById(id);

async function ask(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showStatus(status) {
  document.title = part("name").textContent = status.name ?? "Headroom";
  const figures = [
    status.power_w == null ? "power unknown" : `${status.power_w.toFixed(1)} W`,
    status.gpu_load_percent != null && `GPU ${status.gpu_load_percent.toFixed(0)}%`,
    status.system_cpu_percent != null && `CPU ${status.system_cpu_percent.toFixed(0)}%`,
    status.temperature_c != null && `${status.temperature_c.toFixed(0)} °C`,
  ];
  part("device").textContent = figures.filter(Boolean).join(" · ");
  part("faults").textContent = (status.faults ?? []).join("; ");
  // The flow draws the diagram, and escapes every name in it.
  part("nodes").innerHTML = status.diagram ?? "";
  // Left alone while nothing is new, so that its text can be selected.
  const latest = String(status.events.at(-1)?.at_s);
  if (part("log").dataset.latest === latest) return;
  part("log").dataset.latest = latest;
  part("log").replaceChildren(
    ...status.events.reverse().map(({ at_s, node, message }) =>
      make("li", {}, make("time", {}, `${at_s.toFixed(1)} s`), `${node}: ${message}`),
    ),
  );
}

async function setControl(name, value) {
  const body = JSON.stringify({ name, value: String(value) });
  try {
    await ask("controls", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    part("refusal").textContent = "";
  } catch (error) {
    part("refusal").textContent = error.message;
  }
  await showControls();
}

function controlFor({ name, is_boolean, is_writable, value, min, max, step, choices }) {
  const shown = make("output");
  let input;
  if (is_boolean) {
    input = make("input", { type: "checkbox", checked: value !== 0 });
  } else if (choices.length > 0) {
    input = make("select", {}, ...choices.map(([number, text]) => new Option(text, number, false, number === value)));
  } else {
    input = make("input", { type: "range", min, max, step, value, oninput: () => (shown.value = input.value) });
    shown.value = value;
  }
  input.onchange = () => setControl(name, is_boolean ? input.checked : input.value);
  return make("label", {}, name, Object.assign(input, { name, disabled: !is_writable }), shown);
}

async function showControls() {
  const controls = await ask("controls");
  const focused = document.activeElement.name;
  part("camera").hidden = controls.length === 0;
  part("controls").replaceChildren(...controls.map(controlFor));
  if (focused) document.getElementsByName(focused)[0]?.focus();
}

// Chooses the number of columns at which the pictures are largest.
function arrange(panels) {
  const { clientWidth, clientHeight } = part("panels");
  const captionHeight = 80;
  const areaWith = (columns) => {
    const height = clientHeight / Math.ceil(panels.length / columns) - captionHeight;
    const scaleOf = ({ width, height: own }) => Math.min(clientWidth / columns / width, Math.max(height, 0) / own);
    return panels.reduce((sum, { canvas }) => sum + canvas.width * canvas.height * scaleOf(canvas) ** 2, 0);
  };
  const counts = panels.map((_, index) => index + 1);
  part("panels").style.setProperty("--columns", counts.reduce((a, b) => (areaWith(b) >= areaWith(a) ? b : a)));
}

// The address bar and the history need not keep the token.
history.replaceState(null, "", location.pathname);
const layout = await ask("layout");
const panels = layout.panels.map((entry, index) => new Panel(index, entry));
for (const panel of panels) {
  part("panels").append(panel.element);
  panel.follow();
}
addEventListener("resize", () => arrange(panels));

for (let wasLost = false; ; await pause(500)) {
  try {
    const before = part("log").dataset.latest;
    showStatus(await ask("status"));
    arrange(panels);
    // What answers now may be another flow.
    if (wasLost && JSON.stringify(await ask("layout")) !== JSON.stringify(layout)) location.reload();
    // Whatever changes a control or a camera is logged.
    if (part("log").dataset.latest !== before) await showControls();
    wasLost = false;
  } catch {
    wasLost = true;
  }
  part("state").textContent = wasLost ? "The flow has ended, or cannot be reached." : "";
}
