// From a scene, as `scenes.py` describes it, to deck.gl's layers. Each parcel of data is fetched once.

import "./deck.js";
import { Shapes } from "./shapes.js";
import { AreaLayer, StrokeLayer } from "./strokes.js";

// About eight scenes' worth. Older ones come back from the browser's cache.
const MOST_KEPT = 100;
const ARRAYS = { uint8: Uint8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };

const converter = new globalThis.deck.JSONConverter({
  configuration: { classes: { ...globalThis.deck, AreaLayer, StrokeLayer } },
});
const kept = new Map();

async function read({ address, inline, format }) {
  if (inline) return format === "shapes" ? new Shapes(inline) : inline;
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(`${reply.status} ${reply.statusText}`);
  if (format === "json") return reply.json();
  const bytes = await reply.arrayBuffer();
  return format === "shapes" ? new Shapes(new Int32Array(bytes)) : new ARRAYS[format](bytes);
}

// The same object each time, by which a layer knows that its data has not changed.
export function contentsOf(data) {
  const name = `${data.format} ${data.address}`;
  const contents = kept.get(name) ?? read(data);
  contents.catch(() => kept.delete(name));
  kept.delete(name);
  kept.set(name, contents);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return contents;
}

export async function allContents(named) {
  const entries = Object.entries(named).map(async ([name, data]) => [name, await contentsOf(data)]);
  return Object.fromEntries(await Promise.all(entries));
}

// Users' text is only ever in the data, which the converter, that evaluates expressions, does not see.
export async function layerOf({ description, data }) {
  const contents = await allContents(data);
  return converter.convert({ layer: description }).layer.clone(contents);
}

// A function from an object's row to its tooltip.
export async function tooltipsOf({ templates, choice, columns }) {
  const [chosen, ...read] = await Promise.all([
    choice && contentsOf(choice),
    ...columns.map(({ data }) => allContents(data)),
  ]);
  const cell = (number, row) => {
    const { values, words } = read[number];
    if (words) return words[values[row]];
    return Number.isFinite(values[row]) ? values[row].toFixed(columns[number].decimals) : "-";
  };
  return (row) => templates[chosen?.[row] ?? 0].replace(/\{(\d+)\}/g, (_, number) => cell(number, row));
}
