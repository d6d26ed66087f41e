// The call tree that call_tree.c writes, and sums over it.
//
// A node is its index in preorder, so the subtree of node n is the range from n up to end[n]. Costs
// are kept as running sums, which makes any subtree's total one subtraction.

export const ROOT = 0;

// FNV-1a over code points. Links hold these hashes, so the function must not change.
function hashName(hash, name) {
  for (let i = 0; i < name.length; i++) {
    const code = name.codePointAt(i);
    if (code > 0xffff) i++;
    hash = Math.imul(hash ^ code, 16777619);
  }
  return Math.imul(hash ^ ';'.charCodeAt(0), 16777619);
}

// Sums of nodes' costs by function. As in pprof, a stack counts once towards a function's total,
// however often recursion repeats the function.
class Tally {
  constructor(tree) {
    this.tree = tree;
    this.keys = [];
    this.countedUpTo = new Int32Array(tree.functions.length);
    this.selves = new Float64Array(3 * tree.functions.length);
    this.totals = new Float64Array(3 * tree.functions.length);
  }

  #addRange(sums, key, from, to) {
    const { samples, weights, baseWeights } = this.tree;
    sums[3 * key] += samples[to] - samples[from];
    sums[3 * key + 1] += weights[to] - weights[from];
    sums[3 * key + 2] += baseWeights[to] - baseWeights[from];
  }

  // Nodes must come in preorder.
  add(key, node) {
    const { tree, countedUpTo } = this;
    if (tree.hasCost[node]) this.#addRange(this.selves, key, node, node + 1);
    if (node < countedUpTo[key]) return;
    if (!countedUpTo[key]) this.keys.push(key);
    countedUpTo[key] = tree.end[node];
    this.#addRange(this.totals, key, node, tree.end[node]);
  }

  rows() {
    const costOf = (sums, key) =>
      ({ samples: sums[3 * key], weight: sums[3 * key + 1], base: sums[3 * key + 2] * this.tree.baseScale });
    return this.keys.map((key) => ({ key, self: costOf(this.selves, key), total: costOf(this.totals, key) }));
  }
}

export class CallTree {
  #rootRows = null;

  constructor({ functions, nodes, node_count: size, duration_ns: duration, base_ns: baseDuration }) {
    this.size = size;
    this.functions = functions.map(([name, file, kind, language]) => ({ name, file, kind, language }));
    // Scales a weight of the base to the profile's own duration.
    this.baseScale = baseDuration ? duration / baseDuration : 0;
    this.#read(nodes);
    this.#findEnds();
  }

  #read(numbers) {
    const { size } = this;
    const [depth, functionOf, callerOf, parent] = Array.from({ length: 4 }, () => new Int32Array(size));
    const [samples, weights, baseWeights] = Array.from({ length: 3 }, () => new Float64Array(size + 1));
    const hasCost = new Uint8Array(size);
    // The latest node at each depth, after the root's lack of a parent.
    const path = [-1];
    for (let node = ROOT, at = 0; node < size; node++) {
      hasCost[node] = numbers[at] & 1;
      depth[node] = numbers[at++] >> 1;
      functionOf[node] = numbers[at++];
      samples[node + 1] = samples[node] + (hasCost[node] && numbers[at++]);
      weights[node + 1] = weights[node] + (hasCost[node] && numbers[at++]);
      baseWeights[node + 1] = baseWeights[node] + (hasCost[node] && numbers[at++]);
      parent[node] = path[depth[node]];
      if (node !== ROOT) callerOf[node] = functionOf[parent[node]];
      path[depth[node] + 1] = node;
    }
    Object.assign(this, { depth, functionOf, callerOf, parent, hasCost, samples, weights, baseWeights });
  }

  // A subtree ends where its last child's does, and going backwards meets that child first.
  #findEnds() {
    const { size, parent } = this;
    const end = this.end = new Int32Array(size);
    for (let node = size - 1; node >= ROOT; node--) {
      end[node] ||= node + 1;
      if (node !== ROOT) end[parent[node]] ||= end[node];
    }
  }

  #cost(from, to) {
    return {
      samples: this.samples[to] - this.samples[from],
      weight: this.weights[to] - this.weights[from],
      base: (this.baseWeights[to] - this.baseWeights[from]) * this.baseScale,
    };
  }

  self(node) {
    return this.#cost(node, node + 1);
  }

  total(node) {
    return this.#cost(node, this.end[node]);
  }

  // A frame is as wide as the profile and the base together, so that what has vanished shows too.
  extent(node) {
    const end = this.end[node];
    return this.weights[end] - this.weights[node] +
      (this.baseWeights[end] - this.baseWeights[node]) * this.baseScale;
  }

  // The share of a node's total that ends in a state such as [sleeping].
  offCpuShare(node) {
    if (!this.offCpuWeights) {
      const sums = this.offCpuWeights = new Float64Array(this.size + 1);
      for (let other = ROOT; other < this.size; other++)
        sums[other + 1] = sums[other] + (this.functionAt(other).kind === 'state' && this.weights[other + 1] - this.weights[other]);
    }
    return (this.offCpuWeights[this.end[node]] - this.offCpuWeights[node]) / (this.total(node).weight || 1);
  }

  functionAt(node) {
    return this.functions[this.functionOf[node]];
  }

  children(node) {
    const children = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) children.push(child);
    return children;
  }

  // From the root down to node.
  path(node) {
    const path = [];
    for (; node >= 0; node = this.parent[node]) path.push(node);
    return path.reverse();
  }

  // These three return rows of { key, self, total }, where key is the index of a function.
  byFunction(top) {
    // The root's rows are kept, since each reset of the zoom wants them again.
    if (top === ROOT && this.#rootRows) return this.#rootRows;
    const { functionOf, end } = this;
    const tally = new Tally(this);
    for (let node = top; node < end[top]; node++) tally.add(functionOf[node], node);
    const rows = tally.rows();
    if (top === ROOT) this.#rootRows = rows;
    return rows;
  }

  callers(top, callee) {
    return this.#tallyWhere(this.functionOf, callee, top, this.end[top], this.callerOf)
      .filter(({ key }) => key !== this.functionOf[ROOT]);
  }

  callees(top, caller) {
    return this.#tallyWhere(this.callerOf, caller, top + 1, this.end[top], this.functionOf);
  }

  // Sums by keyOf[node] the nodes in a range that have the wanted value in column. indexOf() passes
  // over the others many times faster than a loop that has yet to be compiled.
  #tallyWhere(column, wanted, from, to, keyOf) {
    const range = column.subarray(0, to);
    const tally = new Tally(this);
    for (let node = range.indexOf(wanted, from); node >= 0; node = range.indexOf(wanted, node + 1))
      tally.add(keyOf[node], node);
    return tally.rows();
  }

  // The cost of the stacks that have a marked function at or below top.
  marked(top, marks) {
    const { end, functionOf } = this;
    const sum = this.#cost(0, 0);
    for (let node = top; node < end[top]; node = marks[functionOf[node]] ? end[node] : node + 1) {
      if (!marks[functionOf[node]]) continue;
      const { samples, weight, base } = this.total(node);
      sum.samples += samples;
      sum.weight += weight;
      sum.base += base;
    }
    return sum;
  }

  // A frame's id is a hash of the names on its path, so it holds from one selection to the next.
  // Functions in different files can share a name; ".N" then tells the later frames from the first.
  idOf(node) {
    if (node === ROOT) return '';
    const names = this.path(node).map((step) => this.functionAt(step).name);
    const namesakes = names.slice(1).reduce((nodes, name) => nodes.flatMap((caller) =>
      this.children(caller).filter((child) => this.functionAt(child).name === name)), [ROOT]);
    const rank = namesakes.indexOf(node);
    return (names.reduce(hashName, 1) >>> 0).toString(36) + (rank ? `.${rank}` : '');
  }

  // Returns ROOT if no frame has that id.
  find(id) {
    if (!/^[0-9a-z]+(\.\d+)?$/.test(id)) return ROOT;
    const [digits, rank = 0] = id.split('.');
    const wanted = parseInt(digits, 36);
    const hashes = [1];
    for (let node = ROOT, seen = 0; node < this.size; node++) {
      const depth = this.depth[node];
      hashes[depth + 1] = hashName(hashes[depth], this.functionAt(node).name);
      if (hashes[depth + 1] >>> 0 === wanted && seen++ === Number(rank)) return node;
    }
    return ROOT;
  }
}
