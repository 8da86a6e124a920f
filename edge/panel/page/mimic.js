// The picture of the plant: stores and movers in columns, in the order in which material passes them.

import { figure, percent, svg } from './dom.js';

const vessel = { width: 72, height: 132 }, radius = 21, rowHeight = 215, outside = -1;

// place gives each store and mover its middle. A mover that leads back to an earlier store gets a row of its own.
function place(plant) {
  const depth = plant.stores.map(() => 0), back = new Set();
  const descend = (store, path) => plant.movers.filter(m => m.from === store && m.to !== outside).forEach(m => {
    if (path.includes(m.to)) back.add(m);
    else if (!back.has(m) && depth[m.to] <= depth[store]) {
      depth[m.to] = depth[store] + 1;
      descend(m.to, [...path, m.to]);
    }
  });
  plant.stores.forEach((_, store) => descend(store, [store]));
  const columnOf = m => m.from === outside ? 2 * depth[m.to] - 1 : 2 * depth[m.from] + (back.has(m) ? -1 : 1);
  const columns = [...depth.map(d => 2 * d), ...plant.movers.map(columnOf)];
  const first = Math.min(...columns), count = Math.max(...columns) - first + 1, pitch = Math.max(92, Math.min(200, 940 / count)), taken = {};
  const nodes = columns.map((column, k) => ({ x: 70 + (column - first) * pitch, back: back.has(plant.movers[k - depth.length]) }));
  for (const node of [...nodes.filter(n => !n.back), ...nodes.filter(n => n.back)]) {
    const row = Math.max(taken[node.x] ?? 0, +node.back);
    taken[node.x] = row + 1;
    node.y = 96 + row * rowHeight;
  }
  return {
    stores: nodes.slice(0, depth.length), movers: nodes.slice(depth.length),
    width: 150 + (count - 1) * pitch, height: Math.max(...Object.values(taken)) * rowHeight - 14,
  };
}

const arrow = (x, y, way) => svg('path', { class: 'arrow', d: `M${x} ${y}l${-10 * way} -6v12z` });

// pipes joins a mover to its two ends. It leaves a store near the bottom, and enters one near the top.
function pipes(mover, at, stores) {
  const way = at.back ? -1 : 1, half = vessel.width / 2, from = stores[mover.from], to = stores[mover.to];
  const start = from ? `M${from.x + way * half} ${from.y + 48}H${at.x}V${at.y}` : `M${at.x - 62} ${at.y}H${at.x}`;
  const end = to ? { x: to.x - way * half, y: to.y - 48 } : { x: at.x + 72, y: at.y };
  return [svg('path', { class: 'pipe', d: `${start}V${end.y}H${end.x - 8 * way}` }), arrow(end.x, end.y, way)];
}

const shorten = name => name.length > 13 ? `${name.slice(0, 12)}…` : name;

function drawStore(store, { x, y }, live) {
  const left = x - vessel.width / 2, bottom = y + vessel.height / 2, level = live?.level;
  const heightOf = litres => vessel.height * Math.min(Math.max(litres / store.capacity, 0), 1);
  const band = (name, inset, width, low, high) => svg('rect', { class: name, x: left + inset, width, y: bottom - heightOf(high), height: heightOf(high) - heightOf(low) });
  const beyond = level != null && store.limits && (level > store.limits[1] || level < store.limits[0] && store.limits[0] > 0);
  return svg('g', {},
    svg('title', {}, store.name),
    svg('rect', { class: beyond ? 'vessel outside' : 'vessel', x: left, y: bottom - vessel.height, ...vessel, rx: 4 }),
    band('content', 1, vessel.width - 2, 0, level ?? 0),
    store.ideal && band('ideal', 1, 9, ...store.ideal),
    (store.limits ?? []).filter(limit => limit > 0).flatMap(limit => [
      svg('path', { class: 'limit', d: `M${left} ${bottom - heightOf(limit)}h${vessel.width}` }),
      svg('text', { class: 'minor end ink', x: left + vessel.width - 3, y: bottom - heightOf(limit) + (heightOf(limit) > vessel.height - 16 ? 14 : -4) }, `${limit}`),
    ]),
    store.demand && [svg('path', { class: 'pipe', d: `M${left + vessel.width} ${y + 48}h30` }), arrow(left + vessel.width + 38, y + 48, 1)],
    svg('text', { x, y: bottom - vessel.height - 9 }, shorten(store.name)),
    svg('text', { class: level == null ? 'value doubt' : 'value', x, y: bottom + 23 }, level == null && live ? live.quality : `${figure(level, store.capacity)} L`));
}

function drawMover(mover, { x, y, back }, live, flowMark) {
  const command = live && mover.kind === 'on-off' ? (live.command > 0 ? 'on' : 'off') : percent(live?.command), way = back ? -1 : 1;
  return svg('g', {},
    svg('title', {}, mover.name),
    svg('circle', { class: live?.command > 0 ? 'mover on' : 'mover', cx: x, cy: y, r: radius }),
    svg('path', { class: 'rotor', d: `M${x - 7 * way} ${y - 10}l${18 * way} 10l${-18 * way} 10z` }),
    svg('text', { x, y: y - 75 }, shorten(mover.name)),
    svg('text', { class: 'minor', x, y: y - 57 }, command),
    svg('text', { class: live ? 'value' : 'value doubt', x, y: y + 73 }, `${live ? flowMark : ''}${figure(live?.flow, mover.most_flow)}`),
    svg('text', { class: 'minor', x, y: y + 89 }, 'L/s'));
}

// mimic draws a plant with a status, or with none if that is not live. A flow is marked as an estimate unless it is the simulator's own.
export function mimic(plant, status) {
  const at = place(plant);
  return svg('svg', { viewBox: `0 0 ${at.width} ${at.height}`, width: at.width, role: 'img', 'aria-label': `Mimic of ${plant.name}` },
    plant.movers.flatMap((mover, i) => pipes(mover, at.movers[i], at.stores)),
    plant.stores.map((store, s) => drawStore(store, at.stores[s], status?.stores[s])),
    plant.movers.map((mover, i) => drawMover(mover, at.movers[i], status?.movers[i], plant.faults ? '' : '≈')));
}
