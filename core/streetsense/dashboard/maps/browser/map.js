// One map on the page. It lives as long as its element, and is told each new scene.

import { drawHighlight, drawNames, drawScale, freshPen } from "./annotations.js";
import { copyMap, deckWithBasemap } from "./basemap.js";
import { contentsOf, layerOf, tooltipsOf } from "./scenes.js";
import { visibleRows, widthInPixels } from "./strokes.js";

// A pointer picks what lies within this many pixels, and has clicked if it moved no further.
const REACH_PX = 7;
const TOOLTIP_GAP_PX = 12;
const PICTURE_SHARPNESS = 2;
const ZOOM_LIMITS = { minZoom: 0, maxZoom: 20 };
const NO_LABELS = { x: [] };

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// In a small window a map may have less room than Python planned for. It then zooms out to hold as much.
function fittedView(element, { view, width, height }) {
  const share = Math.min(element.clientHeight / height || 1, element.clientWidth / width || 1);
  return { ...view, zoom: view.zoom + Math.log2(Math.min(share, 1)) };
}

export class MapFrame {
  // The layers on the deck, by the text of their descriptions.
  drawn = new Map();
  hasTiles = false;
  clicks = 0;

  constructor(element, given) {
    Object.assign(this, { element, given, viewState: { ...fittedView(element, given), ...ZOOM_LIMITS } });
    this.part = (name) => element.querySelector(name);
    const ground = this.part(".ss-ground");
    this.deck = deckWithBasemap(ground, given.basemap, this.viewState, (hasTiles) => {
      if (hasTiles === this.hasTiles) return;
      this.hasTiles = hasTiles;
      if (this.scene) this.show(this.scene);
    });
    if (!this.deck) return;
    this.deck.setProps({
      viewState: this.viewState,
      onViewStateChange: ({ viewState }) => this.look(viewState),
      onDeviceInitialized: (device) => (this.device = device),
      onAfterRender: () => this.afterRender(),
      onError: (error) => this.say(`The map cannot be drawn (${error.message}). Reload the page.`),
      getCursor: () => "inherit",
      getTooltip: null,
    });
    this.listen(ground);
  }

  listen(ground) {
    const spotOf = ({ clientX, clientY }) => {
      const box = ground.getBoundingClientRect();
      return [clientX - box.left, clientY - box.top];
    };
    let pressed = null;
    ground.addEventListener("pointerdown", (event) => (pressed = event.isPrimary ? spotOf(event) : null));
    ground.addEventListener("pointerup", (event) => {
      const [x, y] = spotOf(event);
      const isClick = pressed && event.button === 0 && Math.hypot(x - pressed[0], y - pressed[1]) < REACH_PX;
      pressed = null;
      if (isClick && event.target.tagName === "CANVAS") this.click([x, y]);
    });
    ground.addEventListener("pointermove", (event) => this.hover(event.buttons ? null : spotOf(event)));
    ground.addEventListener("pointerleave", () => this.hover(null));
    const zoomBy = (step) => this.look({ ...this.viewState, zoom: this.viewState.zoom + step });
    this.part(".ss-zoom-in").onclick = () => zoomBy(1);
    this.part(".ss-zoom-out").onclick = () => zoomBy(-1);
    this.part(".ss-save-map").onclick = () => this.save();
    this.part(".ss-full").onclick = () =>
      document.fullscreenElement ? document.exitFullscreen() : this.element.requestFullscreen();
    this.part(".ss-full").hidden = !document.fullscreenEnabled;
  }

  // What Python has just said. The user's pan and zoom last until its view changes.
  async update(given, onClick) {
    if (!this.deck) return this.say("This browser cannot draw maps: switch on WebGL, or use another.");
    if (!same(given.view, this.given.view)) this.look(fittedView(this.element, given));
    if (given.session !== this.given.session) this.clicks = 0;
    Object.assign(this, { given, onClick });
    this.show(given.scene);
    const shapes = given.selected && (await contentsOf(given.selected));
    // A click that Python has not heard of yet is newer than its selection.
    if (given !== this.given || given.clicks < this.clicks) return;
    this.clicks = given.clicks;
    this.selected = shapes && { shapes, row: 0 };
    this.highlight();
  }

  look({ longitude, latitude, zoom }) {
    const allowed = Math.max(ZOOM_LIMITS.minZoom, Math.min(ZOOM_LIMITS.maxZoom, zoom));
    this.viewState = { longitude, latitude, zoom: allowed, ...ZOOM_LIMITS };
    this.deck.setProps({ viewState: this.viewState });
  }

  // The data comes first. The backdrop, names and tooltips follow, and never keep it waiting.
  async show(scene) {
    const turn = (this.turn = Symbol());
    const isCurrent = () => turn === this.turn;
    const wanted = scene.layers.filter((layer) => !layer.isBackdrop || !this.hasTiles);
    const atOnce = wanted.filter((layer) => !layer.isBackdrop || this.drawn.has(JSON.stringify(layer)));
    this.scene = scene;
    this.element.ariaBusy = "true";
    try {
      const layers = await this.load(atOnce);
      if (!isCurrent()) return;
      const active = scene.layers.find((layer) => layer.isActive);
      if (!same(active, this.active?.layer)) {
        const props = layers.get(JSON.stringify(active))?.props;
        this.active = active && { layer: active, props, visible: visibleRows(props) };
        this.tooltips = null;
      }
      await this.put(layers);
      if (!isCurrent()) return;
      const named = wanted.findLast((layer) => layer.labels);
      const [all, labels, tooltips] = await Promise.all([
        // Both are read from the study only now, when a build may have replaced it. The data stands without.
        this.load(wanted).catch(() => layers),
        named ? contentsOf(named.labels).catch(() => NO_LABELS) : NO_LABELS,
        active?.tooltips && tooltipsOf(active.tooltips),
      ]);
      if (!isCurrent()) return;
      Object.assign(this, { labels, tooltips });
      await this.put(all);
      if (!isCurrent()) return;
      this.annotate();
      this.hover(this.pointer);
      this.say("");
      this.onShown?.();
    } catch (error) {
      if (!isCurrent()) return;
      // Old colours must not stand beside a new legend.
      this.active = null;
      this.put(new Map());
      this.say(`The map's data did not arrive (${error.message}). Reload the page.`);
    }
  }

  async load(descriptions) {
    const made = descriptions.map(async (layer) => {
      const text = JSON.stringify(layer);
      return [text, this.drawn.get(text) ?? (await layerOf(layer))];
    });
    const layers = await Promise.all(made);
    // A study need not have every part of a backdrop.
    return new Map(layers.filter(([, layer], at) => !descriptions[at].isBackdrop || layer.props.shapes.count));
  }

  // Resolves once the layers are drawn. The same layers are not drawn again.
  put(layers) {
    if (this.rendering && same([...layers.keys()], [...this.drawn.keys()])) return this.rendering;
    // deck.gl takes no layer back that it has let go of, so one that was loaded meanwhile is copied.
    const fresh = [...layers].map(([text, layer]) => [text, this.drawn.get(text) ?? layer.clone()]);
    this.drawn = new Map(fresh);
    this.deck.setProps({ layers: [...this.drawn.values()] });
    this.onRendered?.();
    this.rendering = new Promise((done) => (this.onRendered = done));
    return this.rendering;
  }

  say(message) {
    this.part(".ss-trouble").textContent = message;
    this.element.ariaBusy = "false";
  }

  get view() {
    return this.deck?.isInitialized ? this.deck.getViewports()[0] : null;
  }

  afterRender() {
    this.onRendered?.();
    this.annotate();
  }

  annotate() {
    const { view, labels = NO_LABELS } = this;
    if (!view) return;
    const lettered = [...this.drawn.values()].filter((layer) => layer instanceof globalThis.deck.TextLayer);
    const discs = lettered.flatMap(({ props }) => props.data.map(([lon, lat]) => view.project([lon, lat])));
    const choices = this.part(".ss-choices").textContent;
    const state = [view.width, view.height, this.viewState, discs, choices, this.given.colours];
    const before = this.annotated;
    if (labels === before?.labels && this.active === before.active && same(state, before.state)) return;
    this.annotated = { labels, active: this.active, discs, state };
    const canvas = this.part(".ss-overlay");
    const { pixels, words, written } = this.drawAnnotations(freshPen(canvas, view, devicePixelRatio));
    canvas.ariaLabel = `Scale bar: ${words}.${written.length ? ` Names in view: ${written.join(", ")}.` : ""}`;
    Object.assign(canvas.dataset, { pixels, words });
    this.highlight();
  }

  drawAnnotations(pen) {
    const { view, annotated } = this;
    const { rules, colours } = this.given;
    const bar = drawScale(pen, view, rules, colours);
    const frame = this.element.getBoundingClientRect();
    const buttons = [...this.element.querySelectorAll("button")].map((button) => {
      const { left, top, width, height } = button.getBoundingClientRect();
      return [left + width / 2 - frame.left, top + height / 2 - frame.top];
    });
    const obstacles = { taken: [...bar.spots, ...buttons, ...annotated.discs], active: annotated.active };
    const written = drawNames(pen, view, annotated.labels, obstacles, rules, colours);
    return { ...bar, written };
  }

  highlight() {
    const canvas = this.part(".ss-highlights");
    canvas.hidden = !this.view || (!this.hovered && !this.selected);
    if (!canvas.hidden) this.drawHighlights(canvas, devicePixelRatio);
  }

  drawHighlights(canvas, sharpness) {
    const { view } = this;
    const pen = freshPen(canvas, view, sharpness);
    const pixels = widthInPixels(this.active?.props ?? {}, view);
    const { colours } = this.given;
    if (this.hovered) drawHighlight(pen, view, this.hovered, pixels, colours, { isSelected: false });
    if (this.selected) drawHighlight(pen, view, this.selected, pixels, colours, { isSelected: true });
  }

  pick(spot) {
    if (!spot || !this.active || !this.view) return null;
    const { shapes, rows } = this.active.props;
    const reach = Math.max(REACH_PX, widthInPixels(this.active.props, this.view) / 2);
    const among = (candidates) => shapes.pick(candidates, this.view, spot, reach);
    // A street with data is likelier to be meant than a nearer one without.
    const row = among(this.active.visible) ?? among(rows ?? shapes.allRows);
    return row === null ? null : { shapes, row };
  }

  hover(spot) {
    this.pointer = spot;
    const found = this.pick(spot);
    const marked = this.given.isClickable ? found : null;
    if (marked?.row !== this.hovered?.row || marked?.shapes !== this.hovered?.shapes) {
      this.hovered = marked;
      this.element.classList.toggle("ss-pointing", Boolean(marked));
      this.highlight();
    }
    const tooltip = this.part(".ss-tooltip");
    tooltip.textContent = (found && this.tooltips?.(found.row)) || "";
    if (!found) return;
    // It opens towards the middle, so that it stays on the map.
    const side = (at, size) => (at > size / 2 ? `calc(${at - TOOLTIP_GAP_PX}px - 100%)` : `${at + TOOLTIP_GAP_PX}px`);
    tooltip.style.translate = `${side(spot[0], this.view.width)} ${side(spot[1], this.view.height)}`;
  }

  click(spot) {
    const found = this.given.isClickable && this.pick(spot);
    if (!found) return;
    this.clicks++;
    this.onClick({ count: this.clicks, shapes: this.active.layer.data.shapes.address, row: found.row });
    this.selected = found;
    this.highlight();
  }

  async save() {
    const { view, given, scene } = this;
    const picture = document.createElement("canvas");
    const pen = freshPen(picture, view, PICTURE_SHARPNESS);
    await copyMap(this.deck, pen, PICTURE_SHARPNESS, this.hasTiles);
    this.hover(null);
    const highlights = document.createElement("canvas");
    this.drawHighlights(highlights, PICTURE_SHARPNESS);
    pen.drawImage(highlights, 0, 0, view.width, view.height);
    this.drawAnnotations(pen);
    const tiles = this.hasTiles && this.part(".mapboxgl-ctrl-attrib-inner")?.textContent;
    const credits = [scene.note, tiles && `Basemap: ${tiles}.`, given.credits].filter(Boolean).join(" ");
    const words = { view: given.whoseView, credits, name: given.file };
    window.ssSavePicture([picture, ...(await this.legends())], words, given.colours.paper, given.colours.ink);
  }

  // The page's legends that lie nearest to the map, each of which carries a drawing of itself.
  legends() {
    let around = this.element;
    while (around && !around.querySelector(".ss-legend")) around = around.parentElement;
    const drawings = [...(around?.querySelectorAll(".ss-legend") ?? [])].map(async (legend) => {
      const drawing = Object.assign(new Image(), { src: legend.dataset.drawing });
      await drawing.decode();
      return drawing;
    });
    return Promise.all(drawings);
  }

  remove() {
    this.turn = null;
    this.deck?.finalize();
    // deck.gl leaves this watching the screen's pixel ratio, which would keep the whole map in memory for good.
    this.device?.canvasContext.destroy();
  }
}
