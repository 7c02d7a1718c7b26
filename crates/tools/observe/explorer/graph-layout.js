// Lays out a control-flow graph in layers.
//
// An edge to the next layer crosses the gap between the two. A longer one runs down a lane on the right, and the back
// edge of a loop runs up a lane on the left, so no edge passes behind a block and no layer needs filler nodes.

/** @import { Edge } from "#explorer/flow.js" */
/**
 * @typedef {{ width: number, height: number }} Size
 * @typedef {Size & { x: number, y: number, layer: number }} Box
 * @typedef {Edge & { isBack: boolean, points: [number, number][] }} Route
 */

const BLOCK_GAP = 22;
const LANE_GAP = 12;
const TRACK_GAP = 7;
const LAYER_GAP = 26;
const MARGIN = 16;
const MOST_TRACKS = 12;

/**
 * The blocks in reverse postorder, in which only the back edge of a loop leads to an earlier one.
 * @param {Route[][]} leaving
 */
function flowOrder(leaving) {
  const [order, next] = [/** @type {number[]} */ ([]), leaving.map(() => -1)];
  leaving.forEach((_, root) => {
    if (next[root] >= 0) return;
    next[root] = 0;
    for (const stack = [root]; stack.length; ) {
      const block = stack[stack.length - 1];
      const to = leaving[block].at(-1 - next[block]++)?.to;
      if (to === undefined) {
        order.push(block);
        stack.pop();
      } else if (next[to] < 0) {
        next[to] = 0;
        stack.push(to);
      }
    }
  });
  return order.reverse();
}

/**
 * Puts each block of a layer as near as it can under the middle of those that lead to it.
 * @param {Box[]} boxes
 * @param {Map<Box, number>} wishes
 */
function spread(boxes, wishes) {
  const wish = (/** @type {Box} */ box) => wishes.get(box) ?? 0;
  boxes.sort((one, other) => wish(one) - wish(other));
  let [free, drift] = [-Infinity, 0];
  for (const box of boxes) {
    box.x = Math.max(free, wish(box) - box.width / 2);
    free = box.x + box.width + BLOCK_GAP;
    drift += box.x + box.width / 2 - wish(box);
  }
  for (const box of boxes) box.x = Math.round(box.x - drift / boxes.length);
}

/**
 * Where each route that skips or climbs layers runs beside them. Short ones go innermost.
 * @param {Route[]} routes
 * @param {Box[]} boxes
 * @param {Box[][]} layers
 */
function lanes(routes, boxes, layers) {
  const lefts = layers.map((layer) => -layer[0].x);
  const rights = layers.map((layer) => layer[layer.length - 1].x + layer[layer.length - 1].width);
  /** @type {(route: Route) => [number, number]} */
  const passed = ({ from, to, isBack }) =>
    isBack ? [boxes[to].layer, boxes[from].layer + 1] : [boxes[from].layer + 1, boxes[to].layer];
  const length = (/** @type {Route} */ route) => passed(route)[1] - passed(route)[0];
  /** @type {Map<Route, number>} */
  const found = new Map();
  for (const route of routes.filter((one) => length(one) > 0).sort((one, other) => length(one) - length(other))) {
    const [[first, end], edges] = [passed(route), route.isBack ? lefts : rights];
    const lane = edges.slice(first, end).reduce((one, other) => Math.max(one, other)) + LANE_GAP;
    edges.fill(lane, first, end);
    found.set(route, route.isBack ? -lane : lane);
  }
  return found;
}

/**
 * Spreads the ends of `routes` along a side of `box`, in the order of where they are bound.
 * @param {Box} box
 * @param {Route[]} routes
 * @param {(route: Route) => number} bound
 * @param {Map<Route, number>} ports
 */
function placePorts(box, routes, bound, ports) {
  const pitch = Math.min(2 * LANE_GAP, box.width / (routes.length + 1));
  routes
    .toSorted((one, other) => bound(one) - bound(other))
    .forEach((route, at) => {
      ports.set(route, Math.round(box.x + box.width / 2 + pitch * (at - (routes.length - 1) / 2)));
    });
}

/**
 * @param {Size[]} sizes The first is the entry.
 * @param {Edge[]} edges
 * @returns {Size & { boxes: Box[], routes: Route[] }}
 */
export function layOut(sizes, edges) {
  const boxes = sizes.map((size) => ({ ...size, x: 0, y: 0, layer: 0 }));
  const routes = edges.map((edge) => /** @type {Route} */ ({ ...edge, isBack: false, points: [] }));
  const [leaving, entering] = [0, 1].map(() => boxes.map(() => /** @type {Route[]} */ ([])));
  for (const route of routes) {
    leaving[route.from].push(route);
    entering[route.to].push(route);
  }

  /** @type {Box[][]} */
  const layers = [];
  const [order, isPlaced] = [flowOrder(leaving), boxes.map(() => false)];
  for (const block of order) {
    const box = boxes[block];
    isPlaced[block] = true;
    if (!layers[box.layer]?.push(box)) layers[box.layer] = [box];
    for (const route of leaving[block]) {
      route.isBack = isPlaced[route.to];
      if (!route.isBack) boxes[route.to].layer = Math.max(boxes[route.to].layer, box.layer + 1);
    }
  }
  const middle = (/** @type {number} */ block) => boxes[block].x + boxes[block].width / 2;
  const numbers = new Map(boxes.map((box, number) => [box, number]));
  for (const layer of layers) {
    const wish = (/** @type {Box} */ box) => {
      const above = entering[numbers.get(box) ?? 0].filter(({ isBack }) => !isBack);
      // Drawn toward the axis, so that a long chain of branches does not wander off to one side.
      return (above.reduce((sum, { from }) => sum + middle(from), 0) / Math.max(1, above.length)) * 0.5;
    };
    spread(layer, new Map(layer.map((box) => [box, wish(box)])));
  }

  const lane = lanes(routes, boxes, layers);
  const [exits, entries] = [new Map(), new Map()];
  boxes.forEach((box, block) => {
    placePorts(box, leaving[block], (route) => lane.get(route) ?? middle(route.to), exits);
    placePorts(box, entering[block], (route) => lane.get(route) ?? middle(route.from), entries);
  });
  return finish(boxes, layers, routes, (route) => [exits.get(route), lane.get(route), entries.get(route)]);
}

/**
 * Gives each level stretch of a route a track in its gap, and then each layer its height.
 * @param {Box[]} boxes
 * @param {Box[][]} layers
 * @param {Route[]} routes
 * @param {(route: Route) => [exit: number, lane: number | undefined, entry: number]} columns
 */
function finish(boxes, layers, routes, columns) {
  /** The stretches above each layer, and below the last. @type {{ from: number, to: number, y: number }[][]} */
  const gaps = [...layers, []].map(() => []);
  const stretchesOf = routes.map((route) => {
    const [exit, lane, entry] = columns(route);
    const stretches = [{ from: exit, to: lane ?? entry, y: 0 }];
    gaps[boxes[route.from].layer + 1].push(stretches[0]);
    if (lane !== undefined) {
      stretches.push({ from: lane, to: entry, y: 0 });
      gaps[boxes[route.to].layer].push(stretches[1]);
    }
    return stretches;
  });

  let y = MARGIN - LAYER_GAP / 2;
  gaps.forEach((gap, layer) => {
    const ends = /** @type {number[]} */ ([]);
    for (const stretch of gap.sort((one, other) => Math.min(one.from, one.to) - Math.min(other.from, other.to))) {
      const free = ends.findIndex((end) => end + TRACK_GAP < Math.min(stretch.from, stretch.to));
      const track = free >= 0 ? free : Math.min(ends.length, MOST_TRACKS);
      ends[track] = Math.max(stretch.from, stretch.to, ends[track] ?? -Infinity);
      stretch.y = y + LAYER_GAP / 2 - 2 + track * TRACK_GAP;
    }
    y += (layer === 0 && !gap.length ? LAYER_GAP / 2 : LAYER_GAP) + Math.max(0, ends.length - 1) * TRACK_GAP;
    for (const box of layers[layer] ?? []) box.y = y;
    y += (layers[layer] ?? []).reduce((tallest, { height }) => Math.max(tallest, height), 0);
  });

  const xs = [...boxes.flatMap(({ x, width }) => [x, x + width]), ...stretchesOf.map(([{ to }]) => to)];
  const left = xs.reduce((one, other) => Math.min(one, other), 0) - MARGIN;
  const right = xs.reduce((one, other) => Math.max(one, other), 0) + MARGIN;
  for (const box of boxes) box.x -= left;
  routes.forEach((route, number) => {
    const [from, to] = [boxes[route.from], boxes[route.to]];
    /** @type {[number, number][]} */
    const turns = stretchesOf[number].flatMap((stretch) => [
      [stretch.from - left, stretch.y],
      [stretch.to - left, stretch.y],
    ]);
    route.points = [[turns[0][0], from.y + from.height], ...turns, [turns[turns.length - 1][0], to.y]];
  });
  return { boxes, routes, width: right - left, height: y };
}
