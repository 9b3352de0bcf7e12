// The part of the graph that is shown. The rest is never fetched.
"use strict";

class Neighbourhood {
  /** How many theorems are shown unasked, how deep, and how many from one sketch or one click. */
  static SIZE = 40;
  static DEPTH = 10;
  static FAN = 10;

  shown = new Map();

  /** `load` gives the theorems with some ids, if they exist. */
  constructor(load) {
    this.load = load;
  }

  static childrenOf(theorem) {
    const liveFirst = theorem.sketches.toSorted((a, b) => b.counts - a.counts);
    return [...new Set(liveFirst.flatMap((sketch) => sketch.children))];
  }

  hidden(ids) {
    return [...new Set(ids)].filter((id) => !this.shown.has(id));
  }

  async add(ids) {
    for (const theorem of await this.load(ids)) this.shown.set(theorem.id, theorem);
  }

  /** Reads again what is shown, and fills the room that is left. Only a withdrawn theorem goes away. */
  async update(roots) {
    const { SIZE, FAN } = Neighbourhood;
    const isFirst = !this.shown.size;
    const fresh = await this.load([...new Set([...roots, ...this.shown.keys()])]);
    this.shown = new Map(fresh.map((theorem) => [theorem.id, theorem]));
    if (isFirst && roots.length === 1) await this.add(this.hidden(fresh[0]?.parents ?? []).slice(0, FAN / 2));
    // Unfinished work has the first call on the room.
    await this.descend(roots, (theorem) => theorem.status === "Open" || (theorem.status === "Task" && theorem.look !== "tested"));
    if (this.shown.size < SIZE) await this.descend(roots, () => true);
  }

  async descend(roots, isWanted) {
    const { SIZE, DEPTH, FAN, childrenOf } = Neighbourhood;
    const seen = new Set(roots);
    let layer = roots;
    for (let depth = 0; depth < DEPTH && layer.length && this.shown.size < SIZE; depth++) {
      const parents = layer.map((id) => this.shown.get(id)).filter((theorem) => theorem && isWanted(theorem));
      layer = [...new Set(parents.flatMap((theorem) => childrenOf(theorem).slice(0, FAN)))].filter((id) => !seen.has(id));
      for (const id of layer) seen.add(id);
      if (this.shown.size + this.hidden(layer).length > SIZE) return;
      await this.add(this.hidden(layer));
    }
  }

  expand(ids) {
    return this.add(this.hidden(ids).slice(0, Neighbourhood.FAN));
  }
}
