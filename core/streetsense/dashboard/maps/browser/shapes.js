// Geometry as `packing.py` packs it, and finding what lies under the pointer.

// deck.gl's world is a Mercator square of this side, with north up. A pixel is one unit at zoom 0.
const WORLD = 512;
const EQUATOR_M = 40075017;
const STEPS_A_DEGREE = 1e7;
// Mercator has no place for the poles.
const FURTHEST_LATITUDE = 89;

export const DOTS = 0;
export const AREAS = 2;

export function metresAPixel(view) {
  return (EQUATOR_M * Math.cos((view.latitude * Math.PI) / 180)) / (WORLD * view.scale);
}

function countUpTo(count) {
  const numbers = new Int32Array(count);
  for (let at = 0; at < count; at++) numbers[at] = at;
  return numbers;
}

// Objects are made of paths, and paths of points. A dot is a path of one point, and a ring a closed path.
export class Shapes {
  constructor(numbers) {
    const [dimension, objects, paths, points] = numbers;
    let at = 4;
    const take = (count) => numbers.slice(at, (at += count));
    Object.assign(this, { dimension, count: objects, steps: take(2 * points) });
    this.firstPath = dimension === DOTS ? countUpTo(objects + 1) : take(objects + 1);
    this.firstPoint = dimension === DOTS ? this.firstPath : take(paths + 1);
    this.isHole = dimension === AREAS ? take(paths) : [];
    this.xy = new Float64Array(2 * points);
    for (let point = 0; point < 2 * points; point += 2) {
      const lat = Math.max(-FURTHEST_LATITUDE, Math.min(FURTHEST_LATITUDE, this.steps[point + 1] / STEPS_A_DEGREE));
      this.xy[point] = WORLD * (0.5 + this.steps[point] / STEPS_A_DEGREE / 360);
      this.xy[point + 1] = WORLD * (0.5 + Math.atanh(Math.sin((lat * Math.PI) / 180)) / (2 * Math.PI));
    }
  }

  get allRows() {
    return (this.everyRow ??= countUpTo(this.count));
  }

  // Calls `visit(from, to, isFirst)` for each straight piece of an object, with positions in `xy`.
  eachPiece(row, visit) {
    for (let path = this.firstPath[row]; path < this.firstPath[row + 1]; path++) {
      const first = this.firstPoint[path];
      const last = this.firstPoint[path + 1] - 1;
      if (first === last) visit(2 * first, 2 * first, true);
      for (let point = first; point < last; point++) visit(2 * point, 2 * point + 2, point === first);
    }
  }

  // An area's polygons in degrees, as deck.gl takes them.
  polygons(row) {
    const found = [];
    for (let path = this.firstPath[row]; path < this.firstPath[row + 1]; path++) {
      if (this.isHole[path]) found.at(-1).holeIndices.push(found.at(-1).positions.length);
      else found.push({ row, positions: [], holeIndices: [] });
      const { positions } = found.at(-1);
      for (let at = 2 * this.firstPoint[path]; at < 2 * this.firstPoint[path + 1]; at++) {
        positions.push(this.steps[at] / STEPS_A_DEGREE);
      }
    }
    return found;
  }

  // Where a position in `xy` lies on the screen.
  pixel(at, { width, height, center, scale }) {
    return [width / 2 + (this.xy[at] - center[0]) * scale, height / 2 - (this.xy[at + 1] - center[1]) * scale];
  }

  // An object on the screen, for a canvas.
  outline(row, view) {
    const path = new Path2D();
    this.eachPiece(row, (from, to, isFirst) => {
      if (isFirst) path.moveTo(...this.pixel(from, view));
      const [across, down] = this.pixel(to, view);
      // A canvas draws nothing for a line of no length.
      path.lineTo(from === to ? across + 0.01 : across, down);
    });
    return path;
  }

  // Of `rows`, the area that holds this pixel, or the dot or line nearest to it within `reach` pixels.
  // deck.gl would find it by drawing the whole map again, which takes seconds without a graphics card.
  pick(rows, view, [across, down], reach) {
    const x = view.center[0] + (across - view.width / 2) / view.scale;
    const y = view.center[1] - (down - view.height / 2) / view.scale;
    return this.dimension === AREAS ? this.holding(rows, x, y) : this.nearest(rows, x, y, reach / view.scale);
  }

  // By the even-odd rule: a ray from a point inside crosses the rings an odd number of times.
  holding(rows, x, y) {
    const { xy } = this;
    let isInside = false;
    const cross = (from, to) => {
      if (xy[from + 1] > y === xy[to + 1] > y) return;
      const share = (y - xy[from + 1]) / (xy[to + 1] - xy[from + 1]);
      if (x < xy[from] + share * (xy[to] - xy[from])) isInside = !isInside;
    };
    for (let at = rows.length - 1; at >= 0; at--) {
      this.eachPiece(rows[at], cross);
      if (isInside) return rows[at];
    }
    return null;
  }

  nearest(rows, x, y, reach) {
    const { xy } = this;
    let leastSquare = reach ** 2;
    let found = null;
    let row;
    const measure = (from, to) => {
      const east = xy[to] - xy[from];
      const north = xy[to + 1] - xy[from + 1];
      const along = ((x - xy[from]) * east + (y - xy[from + 1]) * north) / (east ** 2 + north ** 2 || 1);
      const share = Math.max(0, Math.min(1, along));
      const square = (xy[from] + share * east - x) ** 2 + (xy[from + 1] + share * north - y) ** 2;
      // Of two in one place, the later lies on top.
      if (square > leastSquare) return;
      leastSquare = square;
      found = row;
    };
    for (row of rows) this.eachPiece(row, measure);
    return found;
  }
}
