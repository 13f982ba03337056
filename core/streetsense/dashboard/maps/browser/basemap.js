// A deck with tiles under it, or none, and knowing whether the tiles have come.

import "./deck.js";

// Dots and lines are placed on a flat map with north up.
const CONTROLLER = { dragRotate: false, touchRotate: false, keyboard: { rotateSpeedX: 0, rotateSpeedY: 0 } };
// Strokes smooth their own edges, and without a graphics card multisampling adds half to a frame's time.
const DEVICE = { webgl: { antialias: false } };

// `onTiles(hasTiles)` is called when the basemap has drawn, and again if its tiles stop coming.
export function deckWithBasemap(container, style, view, onTiles) {
  // Of pydeck's providers, "carto" only means Mapbox GL under the deck, with any style and no key.
  // "maplibre" would draw no layer until its style had loaded, and so nothing at all offline.
  const basemap = style ? { mapProvider: "carto", mapStyle: style } : {};
  const deck = globalThis.createDeck({
    container,
    jsonInput: { ...basemap, initialViewState: view, controller: CONTROLLER, deviceProps: DEVICE, _pickable: false },
  });
  const tiles = deck?.getMapboxMap();
  let hasFailed = false;
  let hasTile = false;
  tiles?.on("movestart", () => (hasFailed = false));
  tiles?.on("sourcedata", ({ tile }) => (hasTile ||= Boolean(tile)));
  tiles?.on("error", ({ sourceId }) => {
    // A missing font or icon leaves the ground readable.
    if (!sourceId) return;
    hasFailed = true;
    onTiles(false);
  });
  tiles?.on("idle", () => onTiles(hasTile && !hasFailed));
  return deck;
}

// Draws the deck with `sharpness` dots a pixel. A WebGL canvas can be copied only just after it is drawn.
export async function copyMap(deck, pen, sharpness, hasTiles) {
  const { width, height } = deck.getViewports()[0];
  const tiles = deck.getMapboxMap();
  if (hasTiles) {
    await new Promise((done) => {
      tiles.once("render", () => done(pen.drawImage(tiles.getCanvas(), 0, 0, width, height)));
      tiles.triggerRepaint();
    });
  }
  deck.setProps({ useDevicePixels: sharpness });
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  deck.redraw("picture");
  pen.drawImage(deck.getCanvas(), 0, 0, width, height);
  deck.setProps({ useDevicePixels: true });
}
