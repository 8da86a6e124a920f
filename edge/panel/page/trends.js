// The last half hour of each level, inflow, flow and command, with their limits.

import { clock, figure, show, svg } from './dom.js';
import { convert, mark } from './units.js';

const margin = { left: 50, right: 56, top: 22, bottom: 20 };

// trend draws one quantity from 0 to top. The line breaks where a value or a scan is missing.
function trend({ title, unit, top, limits, ideal, pick }, samples, live, width, height) {
  const right = width - margin.right, bottom = height - margin.bottom;
  const last = samples.at(-1)?.unix_time ?? 0, first = Math.min(samples[0]?.unix_time ?? 0, last - 10);
  const x = time => margin.left + (right - margin.left) * (time - first) / (last - first);
  const y = value => bottom - (bottom - margin.top) * Math.min(Math.max(value / top, 0), 1);
  const d = samples.map((sample, k) => {
    const joined = k > 0 && pick(samples[k - 1]) != null && Math.abs(sample.unix_time - samples[k - 1].unix_time) < 3.5;
    return pick(sample) == null ? '' : `${joined ? 'L' : 'M'}${x(sample.unix_time).toFixed(1)} ${y(pick(sample)).toFixed(1)}`;
  }).join('');
  const now = live && samples.length ? pick(samples.at(-1)) : null;
  return svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': title },
    svg('text', { class: 'start', x: margin.left, y: 16 }, title),
    svg('text', { class: now == null ? 'value end doubt' : 'value end', x: right, y: 17 }, `${figure(now, top)} ${unit}`),
    svg('rect', { class: 'plot', x: margin.left, y: margin.top, width: right - margin.left, height: bottom - margin.top }),
    ideal && svg('rect', { class: 'ideal', x: margin.left, y: y(ideal[1]), width: right - margin.left, height: y(ideal[0]) - y(ideal[1]) }),
    (limits ?? []).flatMap(limit => [
      svg('path', { class: 'limit', d: `M${margin.left} ${y(limit)}H${right}` }),
      limit > 0 && limit < top && svg('text', { class: 'start', x: right + 4, y: y(limit) + 5 }, mark(limit)),
    ]),
    [0, top / 2, top].map(value => svg('text', { class: 'minor end', x: margin.left - 5, y: y(value) + 4 }, `${+value.toPrecision(3)}`)),
    samples.length > 0 && [
      svg('text', { class: 'minor start', x: margin.left, y: height - 4 }, clock(first)),
      svg('text', { class: 'minor end', x: right, y: height - 4 }, clock(last)),
    ],
    svg('path', { class: 'trace', d }));
}

// scaled turns a quantity in the units of a status into one in the site's.
function scaled(scale, { title, top, limits, ideal, pick }) {
  const shown = value => convert(scale, value);
  return {
    title,
    unit: scale.unit,
    top: shown(top),
    limits: limits?.map(shown),
    ideal: ideal?.map(shown),
    pick: sample => shown(pick(sample)),
  };
}

function flowTrend(plant, quantity, most) {
  const flow = scaled(plant.flow_scale, { ...quantity, top: 1.2 * most });
  const top = flow.top > 1 ? Math.ceil(flow.top) : flow.top;
  return { ...flow, top, title: plant.faults ? flow.title : `${flow.title}, estimated` };
}

// quantities lists a plant's trends. An inflow's limit is the one up to which its store's is promised.
export function quantities(plant, status) {
  const levels = plant.stores.map((store, s) => scaled(store.level_scale, {
    ...store, title: `${store.name} level`, top: store.capacity, pick: sample => sample.levels[s],
  }));
  const inflows = plant.stores.flatMap((store, s) => {
    if (!store.most_inflow) return [];
    const promised = status?.stores[s].inflow?.promised;
    const inflow = flowTrend(plant, {
      title: `${store.name} inflow`, limits: promised ? [promised] : [], pick: sample => sample.inflows?.[s],
    }, store.most_inflow);
    return [{ ...inflow, limits: inflow.limits.map(limit => +figure(limit, inflow.top)) }];
  });
  const flows = plant.movers.flatMap((mover, i) => !mover.limits ? [] : [flowTrend(plant, {
    ...mover, title: `${mover.name} flow`, pick: sample => sample.flows[i],
  }, mover.limits[1])]);
  const commands = plant.movers.map((mover, i) => scaled(mover.speed_scale, {
    title: `${mover.name} command`, top: 1, limits: [0, 1], pick: sample => sample.commands[i],
  }));
  return [...levels, ...inflows, ...flows, ...commands];
}

// chart fills a grid with the trends of some quantities. The first time, it takes a second pass to find the size of a cell.
export function chart(grid, all, samples, live) {
  for (let pass = grid.childElementCount === all.length ? 1 : 0; pass < 2; pass++) {
    const cell = grid.firstElementChild?.getBoundingClientRect() ?? { width: 300, height: 150 };
    show(grid, all.map(one => trend(one, samples, live, Math.round(cell.width), Math.round(cell.height))));
  }
}
