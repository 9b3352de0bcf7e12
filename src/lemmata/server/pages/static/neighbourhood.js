// The part of the graph that is shown, and the order of its boxes. The rest is never fetched.
"use strict";

class Neighbourhood {
  /** How many theorems are shown unasked, how deep, and how many from one sketch or one click. */
  static SIZE = 40;
  static DEPTH = 10;
  static FAN = 10;
  /** How many steps of a way to the goal are drawn. */
  static WAY = 40;
  /** How much of an id stands for it in the address. */
  static SHORT_ID = 8;

  /** The ids of what is shown. Boxes in one row stand in this order, and two never change places in it. */
  order = [];
  roots = [];
  /** The ids from the goal down to a single root, without that root. */
  way = [];
  /** The goal, if the way is too long to be drawn that far. */
  distantGoal = null;
  known = new Map();

  /** `source.theorems` gives those with some ids, and `source.ways` the next step up for each id on their ways. */
  constructor(source) {
    this.source = source;
  }

  get shown() {
    return new Map(this.order.map((id) => [id, this.known.get(id)]));
  }

  get shortIds() {
    return this.order.map((id) => id.slice(0, Neighbourhood.SHORT_ID));
  }

  hidden(ids) {
    const shown = new Set(this.order);
    return [...new Set(ids)].filter((id) => !shown.has(id));
  }

  /** Gives those of these ids that exist. */
  async load(ids) {
    const found = await this.source.theorems(ids);
    for (const theorem of found) this.known.set(theorem.id, theorem);
    return found.map((theorem) => theorem.id);
  }

  /** Shows theorems that are loaded, after a parent and all that already follows from it. */
  place(ids, parent) {
    let end = this.order.indexOf(parent);
    if (end < 0) end = this.order.length;
    const below = new Set([parent]);
    for (; end < this.order.length && below.has(this.order[end]); end++) {
      for (const child of this.known.get(this.order[end]).children) below.add(child);
    }
    this.order.splice(end, 0, ...this.hidden(ids).filter((id) => this.known.has(id)));
  }

  /** Shows these theorems with their ways to the goal. Gives each way whole, from its goal. */
  async showWithWays(ids) {
    const up = await this.source.ways(ids);
    const ways = ids.map((id) => {
      const way = [id];
      while (up[way.at(-1)]) way.push(up[way.at(-1)]);
      return way.reverse();
    });
    const drawn = ways.map((way) => way.slice(-Neighbourhood.WAY - 1));
    await this.load(this.hidden([...drawn.flat(), ...ways.map((way) => way[0])]));
    for (const way of drawn) way.forEach((id, step) => this.place([id], way[step - 1]));
    return ways;
  }

  async showRoots(roots) {
    Object.assign(this, { order: [], roots, way: [], distantGoal: null });
    if (roots.length !== 1) return this.place(await this.load(roots));
    const [way] = await this.showWithWays(roots);
    this.way = this.order.slice(0, -1);
    if (way.length > this.order.length) this.distantGoal = this.known.get(way[0]);
  }

  /** Shows as many whole layers under the roots as there is room for. Unfinished work has the first call on it. */
  async start(roots) {
    await this.showRoots(roots);
    await this.descend((theorem) => theorem.status === "Open" || (theorem.status === "Task" && theorem.look !== "tested"));
    await this.descend(() => true);
  }

  async descend(isWanted) {
    const { SIZE, DEPTH, FAN } = Neighbourhood;
    const seen = new Set(this.roots);
    let layer = this.roots;
    for (let depth = 0; depth < DEPTH && layer.length; depth++) {
      const parents = layer.map((id) => this.known.get(id)).filter((theorem) => theorem && isWanted(theorem));
      layer = [...new Set(parents.flatMap((theorem) => theorem.children.slice(0, FAN)))].filter((id) => !seen.has(id));
      for (const id of layer) seen.add(id);
      if (this.order.length - this.way.length + this.hidden(layer).length > SIZE) return;
      await this.load(this.hidden(layer));
      for (const parent of parents) this.place(parent.children.slice(0, FAN), parent.id);
    }
  }

  /** Shows what an address lists. Each box has a neighbour that is shown, which has its whole id. */
  async restore(roots, shortIds) {
    await this.showRoots(roots);
    const places = new Map(shortIds.map((id, place) => [id, place]));
    const placeOf = (id) => places.get(id.slice(0, Neighbourhood.SHORT_ID));
    for (let layer = [...this.order]; layer.length; this.order.push(...layer)) {
      const near = layer.flatMap((id) => [...this.known.get(id).children, ...this.known.get(id).parents]);
      layer = await this.load(this.hidden(near.filter((id) => placeOf(id) !== undefined)));
    }
    this.order.sort((a, b) => (placeOf(a) ?? -1) - (placeOf(b) ?? -1));
  }

  /** Reads again what is shown. Only a withdrawn theorem goes, and only a new goal or a new child of an open box comes. */
  async update(roots) {
    const before = this.shown;
    if (!before.size) return this.start(roots);
    const standing = new Set(await this.load([...new Set([...this.order, ...roots])]));
    this.order = this.order.filter((id) => standing.has(id));
    this.place((this.roots = roots));
    for (const [id, was] of before) {
      if (!standing.has(id) || (was.children.length && !was.children.some((child) => before.has(child)))) continue;
      const added = this.hidden(this.known.get(id).children.filter((child) => !was.children.includes(child)));
      const hasRoom = this.order.length < 5 * Neighbourhood.SIZE;
      if (added.length && hasRoom) this.place(await this.load(added.slice(0, Neighbourhood.FAN)), id);
    }
  }

  /** `side` is "children" or "parents". */
  async expand(id, side) {
    const ids = this.hidden(this.known.get(id)[side]).slice(0, Neighbourhood.FAN);
    if (side === "parents") await this.showWithWays(ids);
    else this.place(await this.load(ids), id);
  }

  /** Gives what is shown and can be reached from these ids, going to `side`, and never on from `stop`. */
  reached(ids, side, stop) {
    const shown = new Set(this.order);
    const found = new Set(ids.filter((id) => shown.has(id)));
    for (const id of found) {
      if (id !== stop) for (const next of this.known.get(id)[side]) if (shown.has(next)) found.add(next);
    }
    return found;
  }

  /** Gives what a collapse would hide: all on that side of the box that nothing else keeps in view. */
  collapsible(id, side) {
    const fixed = [id, ...this.way, ...this.roots];
    const beyond = this.reached([id], side);
    const others = this.order.filter((other) => !beyond.has(other));
    const kept = side === "children"
      ? this.reached([...fixed, ...others], "children", id)
      : new Set([...this.reached([...this.way, ...this.roots], "children"), id, ...this.holdersOf(others)]);
    return [...beyond].filter((other) => !kept.has(other));
  }

  /** Gives what these theorems hang from, if they are not under the goal of the roots. */
  holdersOf(ids) {
    const underGoal = this.reached([...this.way, ...this.roots], "children");
    return this.reached(ids.filter((id) => !underGoal.has(id)), "parents");
  }

  collapse(id, side) {
    const gone = new Set(this.collapsible(id, side));
    this.order = this.order.filter((other) => !gone.has(other));
  }

  /** Gives the ids on a shortest way from a goal down to a box, through what is shown. */
  trail(id) {
    const shown = this.shown;
    const tops = this.order.filter((top) => !shown.get(top).parents.some((parent) => shown.has(parent)));
    for (const goals of [this.way.length ? [this.way[0]] : this.roots, tops]) {
      const trails = new Map(goals.filter((goal) => shown.has(goal)).map((goal) => [goal, [goal]]));
      for (const [parent, trail] of trails) {
        for (const child of shown.get(parent).children) if (shown.has(child) && !trails.has(child)) trails.set(child, [...trail, child]);
      }
      if (trails.has(id)) return trails.get(id);
    }
    return shown.has(id) ? [id] : [];
  }
}
