// Draws a neighbourhood. Graphviz is given numbers and gives back places, so it never sees an agent's text.
"use strict";

const HEIGHT = 32;
const SIGNS = { proved: "✓", verified: "✓", disproved: "✕", conflict: "!" };

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `500 13px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;

function captionOf(theorem) {
  const letters = [...theorem.name];
  return letters.length > 32 ? `${letters.slice(0, 12).join("")}…${letters.slice(-19).join("")}` : theorem.name;
}

/** Boxes are theorems. Where a theorem has several sketches, each one's children meet at a joint. */
function plan(shown) {
  const boxes = new Map();
  const joints = [];
  const wires = [];
  for (const theorem of shown.values()) {
    // There is always room for a sign, so that nothing moves when a theorem closes.
    const width = Math.ceil(ruler.measureText(captionOf(theorem)).width) + 42;
    boxes.set(theorem.id, { theorem, name: `t${boxes.size}`, width });
  }
  for (const box of boxes.values()) {
    for (const sketch of box.theorem.sketches) {
      const children = sketch.children.filter((id) => boxes.has(id));
      const look = !sketch.counts ? "dead" : sketch.done ? "done" : "";
      const parent = box.theorem.id;
      let above = box;
      if (box.theorem.sketches.length > 1 && children.length > 1) {
        joints.push((above = { name: `j${joints.length}`, look, ends: [parent, ...children] }));
        wires.push({ above: box, below: above, look, ends: above.ends });
      }
      for (const id of children) {
        const done = sketch.counts && shown.get(id).status === "Proved";
        wires.push({ above, below: boxes.get(id), look: done ? "done" : look, ends: [parent, id] });
      }
    }
  }
  return { boxes, joints, wires };
}

let lastLayout = {};

/** Gives the width and height. */
function layOut(viz, { boxes, joints, wires }, sideways) {
  // Routing a great many curves takes Graphviz far longer than placing the boxes.
  const effort = wires.length > 400 ? "splines=line nslimit=2 mclimit=0.2" : "";
  const source = `digraph { graph [nodesep=0.25 ${sideways ? "rankdir=LR ranksep=1" : "ranksep=0.68"} ${effort}]
    node [shape=box fixedsize=true label="" height=${HEIGHT / 72}] edge [dir=back arrowsize=0.7]
    ${[...boxes.values()].map((box) => `${box.name} [width=${box.width / 72}]`).join("\n")}
    ${joints.map((joint) => `${joint.name} [shape=point width=0.1 height=0.1]`).join("\n")}
    ${wires.map(({ above, below }, n) => `${above.name} -> ${below.name} [id=${n} ${above.ends ? "dir=none" : ""}]`).join("\n")} }`;
  if (source !== lastLayout.source) lastLayout = { source, ...JSON.parse(viz.renderString(source, { format: "json0", yInvert: true })) };
  const point = (text) => text.split(",").slice(-2).map(Number);
  const places = new Map(lastLayout.objects.map((object) => [object.name, point(object.pos)]));
  for (const thing of [...boxes.values(), ...joints]) [thing.x, thing.y] = places.get(thing.name);
  for (const { id, pos } of lastLayout.edges ?? []) {
    const points = pos?.split(" ").map(point) ?? [];
    Object.assign(wires[id], { tip: pos?.startsWith("s") ? points.shift() : null, points });
  }
  const [left, top, right, bottom] = lastLayout.bb.split(",").map(Number);
  return [right - left, Math.abs(bottom - top)];
}

/** Names are wide, so a bushy graph fits far better on its side. */
function fitsBetterSideways(viz, neighbourhood, frame) {
  const scale = (sideways) => {
    const [width, height] = layOut(viz, plan(neighbourhood.shown), sideways);
    return Math.min(frame.clientWidth / width, frame.clientHeight / height);
  };
  const upright = scale(false);
  return upright < 0.8 && scale(true) > 1.2 * upright;
}

function drawWire({ points: [start, ...rest], tip, look, ends }) {
  const wire = Object.assign(shape("g", { class: `wire ${look}` }), { ends });
  if (start) wire.append(shape("path", { d: `M${start}C${rest.join(" ")}` }));
  if (tip) {
    const [x, y] = start;
    const [dx, dy] = [(tip[1] - y) * 0.42, (x - tip[0]) * 0.42];
    wire.append(shape("polygon", { points: `${tip} ${x + dx},${y + dy} ${x - dx},${y - dy}` }));
  }
  return wire;
}

function drawJoint({ x, y, look, ends }) {
  return Object.assign(shape("g", { class: `wire ${look}` }, shape("circle", { cx: x, cy: y, r: 4 })), { ends });
}

function drawBox({ theorem, x, y, width }) {
  const isTask = theorem.status === "Task";
  const sign = isTask ? "$" : SIGNS[theorem.look];
  const claim = theorem.claimedBy ? `, claimed by ${theorem.claimedBy}` : "";
  const node = shape("a", { class: `node ${theorem.look}`, href: theorem.href, "data-id": theorem.id },
    shape("title", {}, `${theorem.name}: ${theorem.caption}${claim}`),
    shape("rect", { x: x - width / 2, y: y - HEIGHT / 2, width, height: HEIGHT, rx: isTask ? 0 : theorem.sketches.length ? 8 : HEIGHT / 2 }),
    shape("text", { x: sign ? x + 8 : x, y }, captionOf(theorem)));
  if (sign) node.append(shape("text", { class: "sign", x: x - width / 2 + 17, y }, sign));
  if (claim) node.append(shape("circle", { class: "claim", cx: x + width / 2 - 5, cy: y - HEIGHT / 2 + 3, r: 6 }));
  node.classList.toggle("deprecated", theorem.deprecated);
  return node;
}

/** A button on a box's corner, for the parents or children that are not shown. */
function drawMore({ theorem, x, y, width }, ids, side) {
  const text = `+${ids.length.toLocaleString("en")}`;
  const half = 6 + 3.5 * text.length;
  const way = side === "children" ? 1 : -1;
  const [across, down] = [x + way * (width / 2 - half - 8), y + way * (HEIGHT / 2 - 1)];
  const button = shape("g", { class: `more ${side}`, role: "button", tabindex: 0 },
    shape("title", {}, `Show more ${side} of ${theorem.name}`),
    shape("rect", { x: across - half, y: down - 8, width: 2 * half, height: 16, rx: 8 }),
    shape("text", { x: across, y: down }, text));
  return Object.assign(button, { ids, anchor: theorem.id });
}

/** Gives each theorem's box. */
function draw(viz, scene, neighbourhood, sideways) {
  const planned = plan(neighbourhood.shown);
  const boxes = [...planned.boxes.values()];
  if (boxes.length) layOut(viz, planned, sideways);
  const buttons = boxes.flatMap((box) =>
    Object.entries({ children: Neighbourhood.childrenOf(box.theorem), parents: box.theorem.parents }).flatMap(([side, all]) => {
      const ids = neighbourhood.hidden(all);
      return ids.length ? [drawMore(box, ids, side)] : [];
    }));
  scene.replaceChildren(...planned.wires.map(drawWire), ...planned.joints.map(drawJoint), ...boxes.map(drawBox), ...buttons);
  return planned.boxes;
}
