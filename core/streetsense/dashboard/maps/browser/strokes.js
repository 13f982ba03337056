// Two deck.gl layers for packed shapes. deck.gl's own dots and paths are instanced, and a browser without a
// graphics card draws instances one by one. These are one mesh, which it draws many times faster.

import "./deck.js";
import { DOTS, metresAPixel } from "./shapes.js";

const { CompositeLayer, Layer, SolidPolygonLayer } = globalThis.deck;
const { Geometry, Model } = globalThis.luma;

const UNIFORMS = `layout(std140) uniform strokeUniforms {
  vec4 edgeColour;
  vec2 centre;
  vec2 size;
  vec2 dash;
  float scale;
  float radius;
  float sharpness;
  float loneGrowth;
} stroke;`;
const STROKE = {
  name: "stroke",
  vs: UNIFORMS,
  fs: UNIFORMS,
  uniformTypes: {
    edgeColour: "vec4<f32>",
    centre: "vec2<f32>",
    size: "vec2<f32>",
    dash: "vec2<f32>",
    scale: "f32",
    radius: "f32",
    sharpness: "f32",
    loneGrowth: "f32",
  },
};

// Each straight piece is a rectangle of four vertices, from which the fragments cut a line with round ends.
// `travelled` is how far along its path it starts, or -1 for a point. `span` is its length, that distance and
// its radius, in pixels.
const VERTEX_SHADER = `#version 300 es
in vec4 ends;
in float travelled;
in vec4 fill;
out vec2 place;
flat out vec3 span;
flat out vec4 colour;

void main() {
  vec2 start = (ends.xy - stroke.centre) * stroke.scale;
  vec2 way = (ends.zw - ends.xy) * stroke.scale;
  float pixels = length(way);
  vec2 forward = pixels > 0.001 ? way / pixels : vec2(1.0, 0.0);
  float radius = stroke.radius + (travelled < 0.0 ? stroke.loneGrowth : 0.0);
  float margin = radius + 0.5;
  place = vec2((gl_VertexID & 2) == 0 ? -margin : pixels + margin, (gl_VertexID & 1) == 0 ? -margin : margin);
  span = vec3(pixels, max(travelled, 0.0) * stroke.scale, radius);
  colour = stroke.edgeColour.a > 0.0 ? stroke.edgeColour : fill;
  vec2 corner = start + place.x * forward + place.y * vec2(-forward.y, forward.x);
  gl_Position = vec4(2.0 * corner / stroke.size, 0.0, 1.0);
}`;
const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec2 place;
flat in vec3 span;
flat in vec4 colour;
out vec4 fragColor;

void main() {
  float away = length(vec2(place.x - clamp(place.x, 0.0, span.x), place.y));
  float cover = clamp((span.z - away) * stroke.sharpness + 0.5, 0.0, 1.0);
  bool isGap = stroke.dash.y > 0.0 && mod(span.y + place.x, stroke.dash.x + stroke.dash.y) > stroke.dash.x;
  fragColor = vec4(colour.rgb, isGap ? 0.0 : colour.a * cover);
}`;
// More areas than this are too small on the screen for an edge.
const MOST_EDGED = 3000;
// A point among lines, such as a site on no street, would be lost if it were only as wide as they are.
const LONE_GROWTH_PX = 1.5;
const TRIANGLE_CORNERS = [0, 2, 1, 1, 2, 3];

export function widthInPixels({ metres = 0, minPixels = 1, maxPixels = Infinity }, view) {
  return Math.max(minPixels, Math.min(maxPixels, metres / metresAPixel(view)));
}

export function visibleRows({ shapes, rows = shapes.allRows, fills }) {
  return fills ? rows.filter((row) => fills[4 * row + 3] > 0) : rows;
}

// Positions are counted from `origin`, since 32 bits would place a point on the globe only to metres.
function meshOf(props, origin) {
  const { shapes, fills, colour } = props;
  const colourOf = new Uint32Array(Uint8Array.from(fills ?? colour).buffer);
  const seen = visibleRows(props);
  let pieces = 0;
  const count = () => pieces++;
  for (const row of seen) shapes.eachPiece(row, count);
  const ends = new Float32Array(16 * pieces);
  const travelled = new Float32Array(4 * pieces);
  const fill = new Uint32Array(4 * pieces);
  const indices = new Uint32Array(6 * pieces);
  const { xy } = shapes;
  let piece = 0;
  let distance = 0;
  let row;
  const add = (from, to, isFirst) => {
    if (isFirst) distance = 0;
    for (let vertex = 4 * piece; vertex < 4 * piece + 4; vertex++) {
      ends[4 * vertex] = xy[from] - origin[0];
      ends[4 * vertex + 1] = xy[from + 1] - origin[1];
      ends[4 * vertex + 2] = xy[to] - origin[0];
      ends[4 * vertex + 3] = xy[to + 1] - origin[1];
      travelled[vertex] = from === to ? -1 : distance;
      fill[vertex] = colourOf[fills ? row : 0];
    }
    for (let corner = 0; corner < 6; corner++) indices[6 * piece + corner] = 4 * piece + TRIANGLE_CORNERS[corner];
    distance += Math.sqrt((xy[to] - xy[from]) ** 2 + (xy[to + 1] - xy[from + 1]) ** 2);
    piece++;
  };
  for (row of seen) shapes.eachPiece(row, add);
  const attributes = {
    ends: { size: 4, value: ends },
    travelled: { size: 1, value: travelled },
    fill: { size: 4, value: new Uint8Array(fill.buffer), normalized: true },
  };
  return pieces ? new Geometry({ topology: "triangle-list", indices, attributes }) : null;
}

// Dots, lines or outlines. `rows` are the objects to draw, in order, and `fills` has four bytes for every
// object. Without them, all are drawn in `colour`. They are `metres` wide, within `minPixels` and `maxPixels`.
export class StrokeLayer extends Layer {
  static layerName = "StrokeLayer";
  static defaultProps = { parameters: { depthCompare: "always", depthWriteEnabled: false } };

  initializeState() {}

  updateState({ props, oldProps }) {
    if (["shapes", "rows", "fills"].every((name) => props[name] === oldProps[name])) return;
    const middle = 2 * Math.floor(props.shapes.xy.length / 4);
    const origin = props.shapes.xy.slice(middle, middle + 2);
    const geometry = meshOf(props, origin);
    let { model } = this.state;
    if (geometry && model) {
      model.setGeometry(geometry);
    } else if (geometry) {
      const shaders = { vs: VERTEX_SHADER, fs: FRAGMENT_SHADER, modules: [STROKE] };
      model = new Model(this.context.device, { id: props.id, geometry, disableWarnings: true, ...shaders });
    }
    this.setState({ model, origin, isEmpty: !geometry });
  }

  draw() {
    const { model, origin, isEmpty } = this.state;
    if (isEmpty) return;
    const { device, viewport, renderPass } = this.context;
    const { dash = [0, 0], edgeColour, edgePixels = 0 } = this.props;
    const radius = widthInPixels(this.props, viewport) / 2;
    const placing = {
      centre: [viewport.center[0] - origin[0], viewport.center[1] - origin[1]],
      size: [viewport.width, viewport.height],
      scale: viewport.scale,
      loneGrowth: this.props.shapes.dimension === DOTS ? 0 : LONE_GROWTH_PX,
      sharpness: device.canvasContext.cssToDeviceRatio(),
    };
    // All edges go first, so that none cuts across a neighbour.
    const edge = { radius: radius + edgePixels, dash: [0, 0], edgeColour: edgeColour?.map((byte) => byte / 255) };
    const body = { radius, dash, edgeColour: [0, 0, 0, 0] };
    for (const pass of edgePixels ? [edge, body] : [body]) {
      model.shaderInputs.setProps({ stroke: { ...placing, ...pass } });
      model.draw(renderPass);
    }
  }
}

// Areas, filled as a StrokeLayer is coloured. A hairline smooths their edges, in `edgeColour` or their own.
export class AreaLayer extends CompositeLayer {
  static layerName = "AreaLayer";

  updateState({ props: { shapes, rows }, oldProps }) {
    if (shapes === oldProps.shapes && rows === oldProps.rows) return;
    this.setState({ polygons: Array.from(rows ?? shapes.allRows).flatMap((row) => shapes.polygons(row)) });
  }

  renderLayers() {
    const { id, shapes, rows, fills, colour, edgeColour } = this.props;
    const inside = new SolidPolygonLayer({
      id: `${id}-inside`,
      data: this.state.polygons,
      positionFormat: "XY",
      getPolygon: (polygon) => polygon,
      getFillColor: fills ? ({ row }) => fills.slice(4 * row, 4 * row + 4) : colour,
      updateTriggers: { getFillColor: { fills } },
    });
    const edging = edgeColour ? { colour: edgeColour } : { colour, fills };
    const isSmall = this.state.polygons.length > MOST_EDGED;
    return [inside, !isSmall && new StrokeLayer({ id: `${id}-edge`, shapes, rows, ...edging })];
  }
}
