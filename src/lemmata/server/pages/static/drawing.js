// Draws a layout, by patching the drawing that is there, and moves its boxes smoothly to their new places.
"use strict";

const SIGNS = { proved: "✓", verified: "✓", disproved: "✕", conflict: "!" };
const MOTION = { duration: 350, easing: "ease-in-out" };

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function wireGroup({ look, parent, children }, ...parts) {
  return shape("g", { class: `wire ${look}`, "data-parent": parent, "data-children": children.join(" ") }, ...parts);
}

function drawWire(wire) {
  const { curve: [start, ...rest] = [], tip } = wire;
  const drawn = wireGroup(wire);
  if (start) drawn.append(shape("path", { d: `M${start}C${rest.join(" ")}` }));
  if (tip) {
    const [x, y] = start;
    const [dx, dy] = [(tip[1] - y) * 0.42, (x - tip[0]) * 0.42];
    drawn.append(shape("polygon", { points: `${tip} ${x + dx},${y + dy} ${x - dx},${y - dy}` }));
  }
  return drawn;
}

const drawJoint = (joint) => wireGroup(joint, shape("circle", { cx: joint.x, cy: joint.y, r: 4 }));

function drawNode({ theorem, width }) {
  const isTask = theorem.status === "Task";
  const sign = isTask ? "$" : SIGNS[theorem.look];
  const remarks = (theorem.claimedBy ? `, claimed by ${theorem.claimedBy}` : "") + (theorem.flagged ? ", flagged" : "");
  const [right, top] = [width / 2, -HEIGHT / 2];
  const node = shape("a", { id: `node-${theorem.id}`, class: `node ${theorem.look}`, href: theorem.href, "data-id": theorem.id },
    shape("title", {}, `${theorem.name}: ${theorem.caption}${remarks}`),
    shape("rect", { x: -right, y: top, width, height: HEIGHT, rx: isTask ? 0 : theorem.sketches.length ? 8 : HEIGHT / 2 }),
    shape("text", { x: sign ? 8 : 0 }, captionOf(theorem)));
  if (sign) node.append(shape("text", { class: "sign", x: 17 - right }, sign));
  if (theorem.claimedBy) node.append(shape("circle", { class: "claim", cx: right - 5, cy: top + 3, r: 6 }));
  if (theorem.flagged) node.append(shape("path", { class: "flag", d: `M${right - 26} ${top + 5}v-18l14 5l-14 5` }));
  node.classList.toggle("deprecated", theorem.deprecated);
  return node;
}

/** The buttons on a box's edge that show more of its parents or children, and that hide them again. */
function drawButtons({ theorem, width }, side, neighbourhood) {
  const way = side === "children" ? 1 : -1;
  const hidden = neighbourhood.hidden(theorem[side]).length;
  const wanted = [];
  if (hidden) wanted.push(["more", `+${hidden.toLocaleString("en")}`, "Show more"]);
  if (neighbourhood.collapsible(theorem.id, side).length) wanted.push(["less", "−", "Hide the"]);
  let edge = width / 2 - 8;
  return wanted.map(([action, text, verb]) => {
    const half = 6 + 3.5 * text.length;
    const [x, y] = [way * (edge - half), way * (HEIGHT / 2 - 1)];
    edge -= 2 * half + 3;
    return shape("g", { id: `${action}-${side}-${theorem.id}`, class: `${action} ${side}`, role: "button", tabindex: 0, "data-side": side },
      shape("title", {}, `${verb} ${side} of ${theorem.name}`),
      shape("rect", { x: x - half, y: y - 8, width: 2 * half, height: 16, rx: 8 }),
      shape("text", { x, y }, text));
  });
}

function drawBox(box, before, neighbourhood) {
  const { theorem, x, y } = box;
  const node = drawNode(box);
  node.classList.toggle("root", neighbourhood.roots.includes(theorem.id));
  node.classList.toggle("changed", before.has(theorem.id) && before.get(theorem.id).theorem.look !== theorem.look);
  const buttons = ["children", "parents"].flatMap((side) => drawButtons(box, side, neighbourhood));
  return shape("g", { id: `box-${theorem.id}`, class: "box", transform: `translate(${x} ${y})`, "data-box": theorem.id }, node, ...buttons);
}

/** `before` has the boxes of the last drawing. */
function draw(scene, layout, before, neighbourhood) {
  const joints = layout.points.filter((point) => !point.theorem);
  const wires = shape("g", { id: "wires" }, ...layout.wires.map(drawWire), ...joints.map(drawJoint));
  const boxes = [...layout.boxes.values()].map((box) => drawBox(box, before, neighbourhood));
  Idiomorph.morph(scene, [wires, ...boxes], { morphStyle: "innerHTML" });
}

/** Slides each box from where it was on the screen, given that the view has moved by `shift`. New ones fade in. */
function glide(boxes, before, [right, down]) {
  if (!before.size || matchMedia("(prefers-reduced-motion)").matches) return;
  let hasMoved = false;
  for (const [id, { x, y }] of boxes) {
    const was = before.get(id);
    const [dx, dy] = was ? [was.x - x - right, was.y - y - down] : [0, 0];
    if (was && Math.hypot(dx, dy) < 0.5) continue;
    hasMoved = true;
    document.getElementById(`box-${id}`).animate(was ? { translate: [`${dx}px ${dy}px`, "0 0"] } : { opacity: [0, 0, 1] }, MOTION);
  }
  if (hasMoved) document.getElementById("wires").animate({ opacity: [0, 0, 1] }, MOTION);
}
