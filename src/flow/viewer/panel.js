// One input's picture and filters. It asks for the next frame when it has drawn the last.
import { drawObjects, drawRegions } from "./overlay.js";

// Of an outside node, which can name as many as it likes.
const mostClassFilters = 100;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const milliseconds = (ms) => (ms == null ? "" : `${ms.toFixed(ms < 100 ? 1 : 0)} ms`);

function decode(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

export class Panel {
  constructor(index, layout) {
    this.index = index;
    this.layout = layout;
    this.classes = new Map();
    this.canvas = make("canvas", { width: 640, height: 360, role: "img", ariaLabel: layout.name });
    this.about = make("span", { className: "about" }, "no frame yet");
    this.filters = make("div", { className: "filters" });
    const heading = make("div", { className: "heading" }, make("h2", {}, layout.name), this.about);
    if (layout.has_random_weights)
      heading.append(make("span", { className: "warning" }, "random weights: its results mean nothing"));
    this.element = make("section", {}, heading, this.canvas, this.filters);
    if (layout.kind === "depth") this.opacity = this.addSlider("Opacity", 0.8);
    else if (!["frames", "regions"].includes(layout.kind)) this.threshold = this.addSlider("Least score", layout.threshold);
  }

  addSlider(name, value) {
    const slider = make("input", { type: "range", min: 0, max: 1, step: 0.01, value });
    const shown = make("output", {}, slider.valueAsNumber.toFixed(2));
    slider.oninput = () => {
      shown.value = slider.valueAsNumber.toFixed(2);
      this.draw();
    };
    this.filters.append(make("label", {}, name, slider, shown));
    return slider;
  }

  showsClass(name) {
    if (!this.classes.has(name) && this.classes.size < mostClassFilters) {
      const box = make("input", { type: "checkbox", checked: true, onchange: () => this.draw() });
      this.classes.set(name, box);
      this.filters.append(make("label", {}, box, name));
    }
    return this.classes.get(name)?.checked ?? true;
  }

  draw() {
    const { view, canvas } = this;
    if (!view) return;
    // A small frame is enlarged, so that lines and text stay sharp.
    const scale = Math.max(view.picture.width, 640) / view.width;
    Object.assign(canvas, { width: view.width * scale, height: view.height * scale });
    const context = canvas.getContext("2d");
    context.scale(scale, scale);
    context.drawImage(view.picture, 0, 0, view.width, view.height);
    const about = [`frame ${view.frame}`, milliseconds(view.latency_ms)];
    if (view.depth) {
      context.globalAlpha = this.opacity.valueAsNumber;
      context.drawImage(view.depth, 0, 0, view.width, view.height);
      about.push("brighter is nearer");
    } else if (this.layout.kind === "regions") {
      const shown = view.objects.filter((region) => this.showsClass(region.class));
      drawRegions(context, shown, view);
      about.push(`${shown.length} of ${view.objects.length} classes shown`);
    } else if (this.threshold) {
      const shown = view.objects.filter(
        (object) => object.score >= this.threshold.valueAsNumber && this.showsClass(object.class),
      );
      drawObjects(context, shown, view, this.layout.keypoint_threshold);
      about.push(`${shown.length} of ${view.objects.length} shown`);
    }
    this.about.textContent = about.join(" · ");
  }

  async fetchView() {
    const response = await fetch(`panel?index=${this.index}&after=${this.view?.frame ?? -1}`);
    if (response.status !== 200) return pause(15);
    const view = await response.json();
    view.picture = await decode(view.jpeg);
    if (view.depth_jpeg) view.depth = await decode(view.depth_jpeg);
    this.view?.picture.close();
    this.view?.depth?.close();
    this.view = view;
    this.draw();
  }

  // A hidden tab gets no animation frames, and so asks for nothing.
  async follow() {
    for (;;) {
      await this.fetchView().catch(() => pause(1000));
      await new Promise(requestAnimationFrame);
    }
  }
}
