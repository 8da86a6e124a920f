// Where the mimic has each thing: stores in columns, in the order in which material passes them,
// and between those the links that carry it. A link is a mover, a drain or an inflow.

export const outside = -1;

const rowHeight = 215;
const laneHeight = 14; // above each row, if a pipe has to pass over a store

// linksOf lists a plant's links. Each has the store that it leaves, and the ends that it reaches.
function linksOf(plant) {
  const link = (kind, index, { from, to, split }) => ({ kind, index, from, ends: split ?? [{ to }] });
  return [
    ...plant.movers.map((mover, i) => link('mover', i, mover)),
    ...(plant.drains ?? []).map((drain, k) => link('drain', k, drain)),
    ...plant.stores.flatMap((store, s) => store.most_inflow ? [link('inflow', s, { from: outside, to: s })] : []),
  ];
}

const storesReached = link => link.ends.map(end => end.to).filter(to => to !== outside);

// depths counts the stores upstream of each, and marks the links that lead back to an earlier one.
function depths(plant, links) {
  const depth = plant.stores.map(() => 0);
  function descend(store, path) {
    for (const link of links.filter(link => link.from === store)) {
      for (const to of storesReached(link)) {
        if (path.includes(to)) {
          link.back = true;
        } else if (!link.back && depth[to] <= depth[store]) {
          depth[to] = depth[store] + 1;
          descend(to, [...path, to]);
        }
      }
    }
  }
  plant.stores.forEach((_, store) => descend(store, [store]));
  return depth;
}

// banksOf gathers the movers that join the same two ends, to stand side by side. Any other link is a bank of its own.
function banksOf(links) {
  const banks = new Map();
  for (const link of links) {
    const parallel = link.kind === 'mover' && link.ends.length === 1;
    const key = parallel ? `${link.from} ${link.ends[0].to}` : link;
    banks.set(key, [...banks.get(key) ?? [], link]);
  }
  return [...banks.values()];
}

// place returns the middle of each store and of each link, the banks, and the size of the whole.
export function place(plant) {
  const links = linksOf(plant);
  const depth = depths(plant, links);
  const banks = banksOf(links);
  const stores = depth.map(d => ({ column: 2 * d }));
  for (const link of links) {
    link.column = link.from === outside ?
      2 * Math.min(...storesReached(link).map(to => depth[to])) - 1 :
      2 * depth[link.from] + (link.back ? -1 : 1);
  }

  // A link keeps to the row of its store if it can. One that leads back gets a row of its own.
  const taken = new Set();
  function seat(nodes, wanted) {
    let row = wanted;
    while (taken.has(`${nodes[0].column} ${row}`)) row++;
    taken.add(`${nodes[0].column} ${row}`);
    nodes.forEach(node => node.row = row);
  }
  stores.forEach(store => seat([store], 0));
  for (const bank of [...banks.filter(bank => !bank[0].back), ...banks.filter(bank => bank[0].back)]) {
    const [link] = bank;
    seat(bank, link.back ? 1 : stores[link.from]?.row ?? 0);
  }

  const nodes = [...stores, ...links];
  const first = Math.min(...nodes.map(node => node.column));
  const count = Math.max(...nodes.map(node => node.column)) - first + 1;
  const spacing = links.length > 5 ? 88 : 130; // within a bank
  const spread = column => Math.max(0, ...banks.map(bank => bank[0].column === column ? bank.length - 1 : 0)) * spacing;
  const spreads = Array.from({ length: count }, (_, k) => spread(first + k));
  const sum = numbers => numbers.reduce((total, number) => total + number, 0);
  const pitch = Math.max(92, Math.min(200, (940 - sum(spreads)) / count));
  const lane = links.some(link => link.ends.length > 1) ? laneHeight : 0;
  for (const node of nodes) {
    const k = node.column - first;
    node.x = 70 + k * pitch + sum(spreads.slice(0, k));
    node.y = 96 + lane + node.row * rowHeight;
  }
  for (const bank of banks) bank.forEach((link, k) => link.x += k * spacing);

  const rows = 1 + Math.max(...nodes.map(node => node.row));
  const outlet = banks.some(bank => bank.length > 1 && bank[0].ends[0].to === outside) ? 70 : 0;
  return {
    stores,
    links,
    banks,
    rows,
    width: 150 + (count - 1) * pitch + sum(spreads) + outlet,
    height: lane + rows * rowHeight - 14,
  };
}
