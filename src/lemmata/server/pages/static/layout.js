// Places a neighbourhood's boxes and wires. Graphviz is given numbers and gives back places, so it never sees an agent's text.
"use strict";

const HEIGHT = 32;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `500 13px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;

function captionOf(theorem) {
  const letters = [...theorem.name];
  return letters.length > 32 ? `${letters.slice(0, 12).join("")}…${letters.slice(-19).join("")}` : theorem.name;
}

/** Boxes are theorems. Where a theorem has several sketches, each one's children meet at a joint. `points` has both, in order. */
function plan(shown) {
  const boxes = new Map();
  const points = [];
  const wires = [];
  for (const theorem of shown.values()) {
    // There is always room for a sign, so that nothing moves when a theorem closes.
    const width = Math.max(84, Math.ceil(ruler.measureText(captionOf(theorem)).width) + 42);
    boxes.set(theorem.id, { theorem, width });
  }
  for (const box of boxes.values()) {
    points.push(box);
    for (const sketch of box.theorem.sketches) {
      const children = sketch.children.filter((id) => boxes.has(id));
      const look = !sketch.counts ? "dead" : sketch.done ? "done" : "";
      const parent = box.theorem.id;
      let above = box;
      if (box.theorem.sketches.length > 1 && children.length > 1) {
        points.push((above = { look, parent, children }));
        wires.push({ above: box, below: above, look, parent, children });
      }
      for (const id of children) {
        const done = sketch.counts && shown.get(id).status === "Proved";
        wires.push({ above, below: boxes.get(id), look: done ? "done" : look, parent, children: [id] });
      }
    }
  }
  points.forEach((point, place) => Object.assign(point, { place, name: `p${place}` }));
  return { boxes, points, wires };
}

/** Puts each point in the row under the lowest of its parents, but for a wire that closes a circle. Gives the rows. */
function assignRows({ points, wires }) {
  const downward = Map.groupBy(wires, (wire) => wire.above);
  const [entered, finished] = [new Set(), new Set()];
  function visit(point) {
    if (entered.has(point)) return;
    entered.add(point);
    for (const wire of downward.get(point) ?? []) {
      wire.closesCircle = entered.has(wire.below) && !finished.has(wire.below);
      visit(wire.below);
    }
    finished.add(point);
  }
  for (const point of points) point.row = 0;
  points.forEach(visit);
  for (const point of [...finished].reverse()) {
    for (const { below, closesCircle } of downward.get(point) ?? []) if (!closesCircle) below.row = Math.max(below.row, point.row + 1);
  }
  return [...Map.groupBy(points, (point) => point.row).values()].sort((a, b) => a[0].row - b[0].row);
}

/** Gives a pair for each point that has no wire down: it, and the point of the next row that is nearest in order. */
function props(rows, { wires }) {
  const wired = new Set(wires.filter((wire) => !wire.closesCircle).map((wire) => wire.above));
  return rows.slice(0, -1).flatMap((row, number) => {
    const next = rows[number + 1];
    return row.filter((point) => !wired.has(point)).map((point) => [point, next.find((it) => it.place > point.place) ?? next.at(-1)]);
  });
}

/**
 * Graphviz would choose each row's order anew, to save crossings. Invisible wires along the rows keep ours.
 * It lets a point jump over one that has no wire down, so each of those gets an invisible one that pulls nothing.
 */
function dotSource(planned, sideways) {
  const { points, wires } = planned;
  const rows = assignRows(planned);
  const chain = (linked) => linked.map((point) => point.name).join(" -> ");
  const shapeOf = (point) => (point.theorem ? `width=${point.width / 72}` : "shape=point width=0.1 height=0.1");
  const spanOf = ({ above, below, closesCircle }) => (closesCircle ? "constraint=false" : `weight=8 minlen=${below.row - above.row}`);
  // Routing a great many curves takes Graphviz far longer than placing the boxes.
  const effort = wires.length > 400 ? "splines=line nslimit=2 mclimit=0.2" : "";
  return `digraph { graph [nodesep=0.25 ${sideways ? "rankdir=LR ranksep=1" : "ranksep=0.68"} ${effort}]
    node [shape=box fixedsize=true label="" height=${HEIGHT / 72}] edge [dir=back arrowsize=0.7]
    ${points.map((point) => `${point.name} [${shapeOf(point)}]`).join("\n")}
    ${wires.map((wire, n) => `${wire.above.name} -> ${wire.below.name} [id=${n} ${spanOf(wire)} ${wire.above.theorem ? "" : "dir=none"}]`).join("\n")}
    edge [style=invis dir=none]
    ${rows.map((row) => `{ rank=same ${chain(row)} }`).join("\n")}
    ${props(rows, planned).map((pair) => `${chain(pair)} [weight=0]`).join("\n")} }`;
}

let lastLayout = {};

/** Gives the boxes, points and wires of these theorems with their places, and the width and height of it all. */
function layOut(viz, shown, sideways) {
  const planned = plan(shown);
  if (!shown.size) return planned;
  const source = dotSource(planned, sideways);
  if (source !== lastLayout.source) lastLayout = { source, ...JSON.parse(viz.renderString(source, { format: "json0", yInvert: true })) };
  const pair = (text) => text.split(",").slice(-2).map(Number);
  const places = new Map(lastLayout.objects.map((object) => [object.name, object.pos]));
  for (const point of planned.points) [point.x, point.y] = pair(places.get(point.name));
  for (const { id, pos } of (lastLayout.edges ?? []).filter((edge) => edge.id)) {
    const curve = pos?.split(" ").map(pair) ?? [];
    Object.assign(planned.wires[id], { tip: pos?.startsWith("s") ? curve.shift() : null, curve });
  }
  const [left, top, right, bottom] = lastLayout.bb.split(",").map(Number);
  return { ...planned, width: right - left, height: Math.abs(bottom - top) };
}

/** Names are wide, so a bushy graph fits far better on its side. */
function fitsBetterSideways(viz, shown, frame) {
  const scale = (sideways) => {
    const { width, height } = layOut(viz, shown, sideways);
    return Math.min(frame.clientWidth / width, frame.clientHeight / height);
  };
  const upright = scale(false);
  return upright < 0.8 && scale(true) > 1.2 * upright;
}
