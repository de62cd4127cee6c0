// Draws one frame's results on a canvas, in the frame's own pixels.

const palette = [
  [255, 87, 51], [46, 163, 255], [60, 210, 96], [255, 204, 0], [201, 96, 255],
  [0, 220, 210], [255, 112, 184], [176, 224, 48], [255, 152, 32], [128, 128, 255],
];

// Of COCO's 17 keypoints, with which larger sets begin.
const limbs = [
  [0, 1], [0, 2], [1, 3], [2, 4], [5, 7], [7, 9], [6, 8], [8, 10],
  [5, 6], [5, 11], [6, 12], [11, 12], [11, 13], [13, 15], [12, 14], [14, 16],
];

const css = (colour) => `rgb(${colour})`;

// By class, so that an object keeps its colour from frame to frame.
function colourOf(name) {
  let sum = 0;
  for (const character of name) sum += character.codePointAt(0);
  return palette[sum % palette.length];
}

const colourOfObject = ({ track, class: name }) => (track == null ? colourOf(name) : palette[track % palette.length]);

// COCO's text: five bits to a character, and from the fourth run on a difference to the last but one.
function runsOf(text) {
  const runs = [];
  for (let at = 0; at < text.length; ) {
    let run = 0;
    let shift = 0;
    let bits;
    do {
      bits = text.charCodeAt(at++) - 48;
      run |= (bits & 31) << shift;
      shift += 5;
    } while (bits & 32);
    if (bits & 16) run |= -1 << shift;
    runs.push(run + (runs.length > 2 ? runs[runs.length - 2] : 0));
  }
  return runs;
}

function drawMasks(context, objects, width, height) {
  const layer = new ImageData(width, height);
  const pixels = new Uint32Array(layer.data.buffer);
  for (const object of objects) {
    const [pixel] = new Uint32Array(Uint8Array.of(...colourOfObject(object), 128).buffer);
    let at = 0;
    runsOf(object.mask.counts).forEach((length, index) => {
      // Runs go down the columns.
      for (let i = at; index % 2 === 1 && i < at + length; ++i)
        pixels[(i % height) * width + Math.floor(i / height)] = pixel;
      at += length;
    });
  }
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(layer, 0, 0);
  context.drawImage(canvas, 0, 0);
}

function drawLabel(context, text, x, y, colour, unit) {
  context.fillStyle = css(colour);
  context.fillRect(x, y, context.measureText(text).width + 4 * unit, 9 * unit);
  context.fillStyle = "#000";
  context.fillText(text, x + 2 * unit, y + 7 * unit);
}

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// Returns a free place along the box's edges, or nothing if each would cover another label.
function placeLabel(label, [left, top, width, height], frame, taken) {
  const rows = [top - label.height, top, top + height, top + height - label.height, top + label.height];
  const inside = (at, last) => Math.max(0, Math.min(at, last));
  return rows
    .flatMap((y) => [left, left + width - label.width].map((x) => ({ x, y })))
    .map(({ x, y }) => ({ ...label, x: inside(x, frame.width - label.width), y: inside(y, frame.height - label.height) }))
    .find((place) => !taken.some((other) => overlap(place, other)));
}

// The objects come best first, so it is the worst that go without a label in a crowd.
function drawLabels(context, objects, frame, unit) {
  const taken = [];
  objects.forEach((object, index) => {
    const text = object.track == null ? `${object.description} ${object.score.toFixed(2)}` : object.description;
    const label = { width: context.measureText(text).width + 4 * unit, height: 9 * unit };
    const place = object.box ? placeLabel(label, object.box, frame, taken) : { x: unit, y: unit + 10 * unit * index };
    if (!place) return;
    taken.push(place);
    drawLabel(context, text, place.x, place.y, colourOfObject(object), unit);
  });
}

function drawPose(context, points, threshold, unit) {
  const isSure = (point) => point[2] >= threshold;
  for (const [from, to] of points.length >= 17 ? limbs : []) {
    if (!isSure(points[from]) || !isSure(points[to])) continue;
    context.strokeStyle = css(palette[from % 2 === to % 2 ? 1 + (to % 2) : 3]);
    context.beginPath();
    context.moveTo(points[from][0], points[from][1]);
    context.lineTo(points[to][0], points[to][1]);
    context.stroke();
  }
  context.fillStyle = "#fff";
  for (const [x, y] of points.filter(isSure)) {
    context.beginPath();
    context.arc(x, y, 1.4 * unit, 0, 2 * Math.PI);
    context.fill();
  }
}

// Returns the width of a line, in which all else is measured.
function setPen(context, width, height) {
  const unit = Math.max(width, height) / 320;
  context.lineWidth = unit;
  context.font = `${7 * unit}px system-ui, sans-serif`;
  return unit;
}

// Regions come largest first, and the first few are named in a key.
export function drawRegions(context, regions, { width, height }) {
  const unit = setPen(context, width, height);
  drawMasks(context, regions, width, height);
  regions.slice(0, 10).forEach((region, index) => {
    drawLabel(context, region.class, unit, unit + 10 * unit * index, colourOf(region.class), unit);
  });
}

export function drawObjects(context, objects, { width, height }, keypointThreshold) {
  const unit = setPen(context, width, height);
  // The best comes last, on top.
  const worstFirst = [...objects].reverse();
  const masked = worstFirst.filter((object) => object.mask);
  if (masked.length > 0) drawMasks(context, masked, width, height);
  for (const object of worstFirst) {
    context.strokeStyle = css(colourOfObject(object));
    if (object.box) context.strokeRect(...object.box);
    if (object.keypoints) drawPose(context, object.keypoints, keypointThreshold, unit);
  }
  drawLabels(context, objects, { width, height }, unit);
}
