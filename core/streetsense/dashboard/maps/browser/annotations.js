// What is drawn over the layers: the scale bar and names, by the rules of `report/maps/annotations.py`, and
// the outlines of the object under the pointer and of the selected one.

import { AREAS, metresAPixel } from "./shapes.js";

const FONT = '"Source Sans", sans-serif';
const TEXT_PX = 13;
const GLOW = "rgba(0, 200, 170, 0.85)";
// Two names come no closer than this, in pixels.
const NAME_GAP = 32;
// A map has at most one name for this many square pixels, so that a small one is not all names.
const ROOM_A_NAME = 22000;
// Names keep off the data, on a grid of this size, unless it has more objects or covers more than this.
const CELL_PX = 7;
const MOST_AVOIDED = 6000;
const MOST_INKED_SHARE = 0.25;

// Clears a canvas and fits it to the view. It is drawn by the processor, as it may have no better.
export function freshPen(canvas, view, sharpness) {
  Object.assign(canvas, { width: view.width * sharpness, height: view.height * sharpness });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.scale(sharpness, sharpness);
  return Object.assign(pen, { lineJoin: "round", lineCap: "round", textAlign: "center", textBaseline: "middle" });
}

function write(pen, text, x, y, { ink, paper }) {
  Object.assign(pen, { fillStyle: ink, strokeStyle: paper, lineWidth: 3.5 });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// Measured at the middle of the map, since Mercator's scale changes with latitude.
export function drawScale(pen, view, { bars, barShare }, colours) {
  const room = barShare * view.width * metresAPixel(view);
  const [metres, words] = bars.findLast(([length]) => length <= room) ?? bars[0];
  const pixels = metres / metresAPixel(view);
  const left = 14;
  const bottom = view.height - 26;
  const bar = new Path2D(`M${left} ${bottom - 6}v6h${pixels}v-6`);
  Object.assign(pen, { strokeStyle: colours.paper, lineWidth: 5 }).stroke(bar);
  Object.assign(pen, { strokeStyle: colours.ink, lineWidth: 2 }).stroke(bar);
  pen.font = `600 ${TEXT_PX}px ${FONT}`;
  write(pen, words, left + pixels / 2, bottom - 11, colours);
  const spots = [0, 0.25, 0.5, 0.75, 1].map((share) => [left + share * pixels, bottom - 6]);
  return { pixels, words, spots };
}

// A test of whether a pixel lies on a dot, a line or an outline. Where they fill the view, names must cover some.
function inkTest(view, active) {
  if (!active || active.visible.length > MOST_AVOIDED) return () => false;
  const { shapes } = active.props;
  // An area's own name belongs on it.
  if (shapes.dimension === AREAS && active.layer.labels) return () => false;
  const cell = (x, y) => Math.floor(y / CELL_PX) * view.width + Math.floor(x / CELL_PX);
  const inked = new Set();
  const mark = (from, to) => {
    const [left, top] = shapes.pixel(from, view);
    const [right, bottom] = shapes.pixel(to, view);
    const steps = Math.min(Math.ceil((2 * Math.hypot(right - left, bottom - top)) / CELL_PX) || 1, view.width);
    for (let step = 0; step <= steps; step++) {
      const x = left + ((right - left) * step) / steps;
      const y = top + ((bottom - top) * step) / steps;
      if (x >= 0 && x < view.width && y >= 0 && y < view.height) inked.add(cell(x, y));
    }
  };
  for (const row of active.visible) shapes.eachPiece(row, mark);
  const isCrowded = inked.size * CELL_PX ** 2 > MOST_INKED_SHARE * view.width * view.height;
  return ([x, y]) => !isCrowded && inked.has(cell(x, y));
}

// In the order given, each name once, beside its place, wherever it covers no other, no spot that is `taken`
// and nothing of the `active` layer.
export function drawNames(pen, view, labels, { taken, active }, { mostNames, mostTries }, colours) {
  if (!labels.x.length) return [];
  const isInked = inkTest(view, active);
  const [west, south, east, north] = view.getBounds();
  const isOutside = ([x, y]) => x < 8 || y < 8 || x > view.width - 8 || y > view.height - 8;
  const isTaken = ([x, y]) => taken.some((spot) => Math.hypot(spot[0] - x, spot[1] - y) < NAME_GAP);
  const written = new Set();
  const allowed = Math.min(mostNames, (view.width * view.height) / ROOM_A_NAME);
  let tries = mostTries;
  pen.font = `500 ${TEXT_PX}px ${FONT}`;
  for (let at = 0; at < labels.x.length && written.size < allowed && tries > 0; at++) {
    if (labels.x[at] < west || labels.x[at] > east || labels.y[at] < south || labels.y[at] > north) continue;
    const name = labels.names[labels.name[at]];
    if (written.has(name)) continue;
    tries--;
    const [x, y] = view.project([labels.x[at], labels.y[at]]);
    const turn = (-labels.degrees[at] * Math.PI) / 180;
    const half = pen.measureText(name).width / 2;
    const count = Math.ceil((2 * half) / CELL_PX);
    const spots = Array.from({ length: count + 1 }, (_, step) => {
      const along = half * ((2 * step) / count - 1);
      return [x + along * Math.cos(turn) + TEXT_PX * Math.sin(turn), y + along * Math.sin(turn) - TEXT_PX * Math.cos(turn)];
    });
    if (spots.some((spot) => isOutside(spot) || isInked(spot)) || spots.some(isTaken)) continue;
    taken.push(...spots.filter((_, step) => step % 3 === 0 || step === count));
    written.add(name);
    pen.save();
    pen.translate(x, y);
    pen.rotate(turn);
    write(pen, name, 0, -TEXT_PX, colours);
    pen.restore();
  }
  return [...written];
}

// A band round an object that is `pixels` wide, which leaves its own colour to be seen.
export function drawHighlight(pen, view, { shapes, row }, pixels, colours, { isSelected }) {
  const outline = shapes.outline(row, view);
  const stroke = (strokeStyle, lineWidth) => Object.assign(pen, { strokeStyle, lineWidth }).stroke(outline);
  if (shapes.dimension === AREAS) {
    stroke(isSelected ? GLOW : colours.paper, isSelected ? 9 : 4);
    stroke(colours.ink, isSelected ? 2.5 : 1.5);
    return;
  }
  const inside = pixels + 3;
  stroke(colours.ink, inside + (isSelected ? 14 : 4));
  if (isSelected) stroke(GLOW, inside + 11);
  pen.globalCompositeOperation = "destination-out";
  stroke("#000", inside);
  pen.globalCompositeOperation = "source-over";
}
