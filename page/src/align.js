// Decides which lines, or words, of two versions stand side by side.

/** A table for the longest common subsequence may have so many cells. */
const MAX_CELLS = 1 << 18;

/** @typedef {[number, number]} Pair A position in each version. */

/**
 * Pairs equal lines first, and between those the lines that have the same opcode. So the lines of a
 * pass that renames every register still face what they were.
 * @param {string[]} before
 * @param {string[]} after
 * @returns {Pair[]} Every line once, in order. -1 faces one that has no partner.
 */
export function alignLines(before, after) {
  /** @type {Pair[]} */
  const rows = [];
  const [oldShapes, newShapes] = [before.map(shape), after.map(shape)];
  let [old, now] = [0, 0];
  /** @param {Pair} pair */
  const advanceTo = ([oldEnd, nowEnd]) => {
    while (old < oldEnd) rows.push([old++, -1]);
    while (now < nowEnd) rows.push([-1, now++]);
    if (old < before.length && now < after.length) rows.push([old++, now++]);
  };
  /** @type {Pair} */
  const end = [before.length, after.length];
  for (const anchor of [...common(before, after), end]) {
    const [oldStart, nowStart] = [old, now];
    const alike = common(oldShapes.slice(old, anchor[0]), newShapes.slice(now, anchor[1]));
    for (const [left, right] of alike) advanceTo([oldStart + left, nowStart + right]);
    advanceTo(anchor);
  }
  return rows;
}

/** @param {string} line */
export function opcode(line) {
  const isTitle = /^(Function Live Ins|Frame Objects|Jump Tables|Constant Pool):/.test(line);
  return isTitle || isLabel(line)
    ? undefined
    : /(?<=^| )[a-z]{0,2}\d?[A-Z]\w+(?= |$)/.exec(line)?.[0];
}

/** @param {string} line */
export function isLabel(line) {
  return line.startsWith("bb.");
}

/**
 * What stays of a line when its operands change.
 * @param {string} line
 */
function shape(line) {
  return opcode(line) ?? /^\D{0,10}/.exec(line)?.[0] ?? "";
}

/**
 * The positions of a long common subsequence. It is the longest one unless the lists are large.
 * @param {string[]} before
 * @param {string[]} after
 * @returns {Pair[]}
 */
export function common(before, after) {
  /** @type {Pair[]} */
  const pairs = [];
  /** @type {[Pair, Pair][]} */
  const gaps = [
    [
      [0, 0],
      [before.length, after.length],
    ],
  ];
  for (let gap; (gap = gaps.pop());) {
    let [[old, now], [oldEnd, nowEnd]] = gap;
    const isOpen = () => old < oldEnd && now < nowEnd;
    while (isOpen() && before[old] === after[now]) pairs.push([old++, now++]);
    while (isOpen() && before[oldEnd - 1] === after[nowEnd - 1]) pairs.push([--oldEnd, --nowEnd]);
    if (!isOpen()) continue;

    const [left, right] = [before.slice(old, oldEnd), after.slice(now, nowEnd)];
    const isSmall = left.length * right.length <= MAX_CELLS;
    const found = isSmall ? longestCommon(left, right) : rising(anchors(left, right));
    /** @type {Pair} */
    let start = [old, now];
    for (const [x, y] of found) {
      pairs.push([old + x, now + y]);
      if (!isSmall) gaps.push([start, [old + x, now + y]]);
      start = [old + x + 1, now + y + 1];
    }
    if (!isSmall && found.length > 0) gaps.push([start, [oldEnd, nowEnd]]);
  }
  return pairs.sort((a, b) => a[0] - b[0]);
}

/**
 * @param {string[]} left
 * @param {string[]} right
 */
function longestCommon(left, right) {
  const width = right.length + 1;
  const lengths = new Uint32Array((left.length + 1) * width);
  /** @type {(x: number, y: number) => number} */
  const from = (x, y) => lengths[x * width + y] ?? 0;
  for (let x = left.length - 1; x >= 0; x--) {
    for (let y = right.length - 1; y >= 0; y--) {
      lengths[x * width + y] =
        left[x] === right[y] ? from(x + 1, y + 1) + 1 : Math.max(from(x + 1, y), from(x, y + 1));
    }
  }
  /** @type {Pair[]} */
  const pairs = [];
  for (let x = 0, y = 0; x < left.length && y < right.length;) {
    if (left[x] === right[y]) pairs.push([x++, y++]);
    else if (from(x + 1, y) >= from(x, y + 1)) x++;
    else y++;
  }
  return pairs;
}

/**
 * Pairs the nth of some equal items with the nth. Items that both lists have equally often are the
 * safest, so others are used only if there are none.
 * @param {string[]} left
 * @param {string[]} right
 */
function anchors(left, right) {
  const there = positions(right);
  /** @type {[Pair[], Pair[]]} */
  const [safe, others] = [[], []];
  for (const [item, xs] of positions(left)) {
    const ys = there.get(item) ?? [];
    for (const [nth, x] of xs.entries()) {
      const y = ys[nth];
      if (y !== undefined) (xs.length === ys.length ? safe : others).push([x, y]);
    }
  }
  return (safe.length > 0 ? safe : others).sort((a, b) => a[0] - b[0]);
}

/** @param {string[]} list */
function positions(list) {
  /** @type {Map<string, number[]>} */
  const all = new Map();
  for (const [at, item] of list.entries()) {
    if (!all.has(item)) all.set(item, []);
    all.get(item)?.push(at);
  }
  return all;
}

/**
 * The longest subsequence of `pairs` in which the second positions rise.
 * @param {Pair[]} pairs
 */
function rising(pairs) {
  /** @typedef {{ pair: Pair, previous: Chain | undefined }} Chain */
  /** @type {Chain[]} For each length, the chain that ends lowest. */
  const chains = [];
  for (const pair of pairs) {
    let [low, high] = [0, chains.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((chains[middle]?.pair[1] ?? 0) < pair[1]) low = middle + 1;
      else high = middle;
    }
    chains[low] = { pair, previous: chains[low - 1] };
  }
  const longest = [];
  for (let link = chains.at(-1); link; link = link.previous) longest.push(link.pair);
  return longest.reverse();
}
