// The graph's page. What follows `#` in its address is the view: the boxes, the chosen one, the turn, and the place.
"use strict";
{
  const LEGIBLE = 0.62;
  const LONGEST_TRAIL = 8;
  const byId = (id) => document.getElementById(id);
  const [frame, scene, note, trail, start] = ["graph", "scene", "graph-note", "trail", "start"].map(byId);
  const exported = typeof THEOREMS === "undefined" ? null : new Map(THEOREMS.map((theorem) => [theorem.id, theorem]));
  const neighbourhood = new Neighbourhood({ theorems, ways: (ids) => (exported ? WAYS : ask("ways", ids)) });
  const viewport = new Viewport(frame, scene, recordSoon);
  const card = new Card(byId("chosen"), viewport);
  const graphviz = Viz.instance();
  let boxes = new Map();
  let chosen = null;
  let drawn = "";
  let trailShown = "";
  let sideways, recording;
  let latest = Promise.resolve();

  async function ask(what, ids) {
    const answer = await fetch(`${TOP}graph/${what}?${new URLSearchParams(ids.map((id) => ["id", id]))}`);
    if (!answer.ok) throw new Error(`the server answered ${answer.status}`);
    return answer.json();
  }

  async function theorems(ids) {
    const found = exported ?? new Map();
    for (let first = 0; !exported && first < ids.length; first += 100) {
      for (const theorem of await ask("theorems", ids.slice(first, first + 100))) found.set(theorem.id, theorem);
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  function roots() {
    const asked = new URLSearchParams(location.search).get("root");
    return exported?.has(asked) ? [asked] : [...start.children].map((root) => root.value);
  }

  function address() {
    const view = { boxes: neighbourhood.shortIds.join("."), turn: Number(sideways), at: viewport.centre.join("_") };
    return `#${new URLSearchParams(chosen ? { ...view, chosen } : view)}`;
  }

  function record() {
    clearTimeout(recording);
    if (boxes.size) history.replaceState(null, "", address());
  }

  // A browser allows only so many changes of the address in a second.
  function recordSoon() {
    clearTimeout(recording);
    recording = setTimeout(record, 150);
  }

  /** Marks the wires of a box, and those on its way to the goal. */
  function light(id) {
    const way = neighbourhood.trail(id);
    for (const wire of scene.querySelectorAll(".wire")) {
      const { parent, children } = wire.dataset;
      const isOnWay = way.slice(1).some((child, step) => way[step] === parent && children.includes(child));
      wire.classList.toggle("lit", isOnWay || parent === id || children.split(" ").includes(id));
    }
  }

  function showTrail() {
    const isSingle = neighbourhood.roots.length === 1;
    const steps = neighbourhood.trail(chosen ?? (isSingle ? neighbourhood.roots[0] : null)).map((id) => neighbourhood.known.get(id));
    if (neighbourhood.distantGoal && steps.length) steps.unshift(neighbourhood.distantGoal, null);
    if (steps.length > LONGEST_TRAIL) steps.splice(1, steps.length - LONGEST_TRAIL + 1, null);
    const content = JSON.stringify(steps.map((step) => step?.id));
    if (content === trailShown) return;
    trailShown = content;
    const link = (step) => element("a", { className: "name", href: `?${new URLSearchParams({ root: step.id })}` }, step.name);
    trail.replaceChildren(...steps.map((step) => (step ? link(step) : element("span", {}, "…"))));
  }

  function showChosen() {
    if (!boxes.has(chosen)) chosen = null;
    for (const node of scene.querySelectorAll(".node")) node.classList.toggle("chosen", node.dataset.id === chosen);
    light(chosen);
    showTrail();
    card.describe(boxes.get(chosen)?.theorem);
  }

  function choose(id) {
    chosen = id;
    showChosen();
    if (chosen) {
      viewport.isHeld = true;
      card.keepClearOf(boxes.get(chosen));
    }
    record();
  }

  const fitUnlessHeld = () => viewport.isHeld || viewport.fit(LEGIBLE, boxes.get(neighbourhood.roots[0]));

  /** The theorem `anchor` keeps its place on the screen. With none, the caller sees to the view. */
  async function redraw(anchor) {
    const viz = await graphviz;
    const { shown } = neighbourhood;
    if (shown.size) sideways ??= fitsBetterSideways(viz, shown, frame);
    const content = JSON.stringify([sideways, neighbourhood.roots, ...shown.values()]);
    note.textContent = shown.size ? "" : "There is no statement yet.";
    if (content !== drawn) {
      const [before, layout] = [boxes, layOut(viz, shown, sideways)];
      [boxes, drawn] = [layout.boxes, content];
      draw(scene, layout, before, neighbourhood);
      const [was, is] = [before.get(anchor), boxes.get(anchor)];
      if (was && is) {
        const shift = [was.x - is.x, was.y - is.y];
        viewport.follow(...shift);
        glide(boxes, before, shift);
      }
      if (!before.size) fitUnlessHeld();
    }
    showChosen();
  }

  /** One change at a time, since each waits for the server. */
  function inTurn(change) {
    latest = latest.then(change).catch((error) => {
      note.textContent = `The graph cannot be drawn: ${error.message}.`;
    });
    return latest;
  }

  /** A change that the reader makes, and that Back undoes. */
  function step(change) {
    return inTurn(async () => {
      record();
      await change();
      viewport.isHeld = true;
      history.pushState(null, "", address());
    });
  }

  function press(button) {
    const id = button.closest(".box").dataset.box;
    step(async () => {
      const hadFocus = document.activeElement === button;
      if (button.matches(".more")) await neighbourhood.expand(id, button.dataset.side);
      else neighbourhood.collapse(id, button.dataset.side);
      await redraw(id);
      if (hadFocus && !button.isConnected) byId(`box-${id}`).lastElementChild.focus({ preventScroll: true });
      if (chosen) card.keepClearOf(boxes.get(chosen));
    });
  }

  async function showAddress() {
    const view = new URLSearchParams(location.hash.slice(1));
    const centre = view.get("at")?.split("_").map(Number) ?? [];
    if (view.has("turn")) sideways = view.get("turn") === "1";
    chosen = view.get("chosen");
    if (view.has("boxes")) await neighbourhood.restore(roots(), view.get("boxes").split("."));
    else await neighbourhood.start(roots());
    await redraw();
    viewport.isHeld = centre.length === 3 && centre.every(Number.isFinite);
    if (viewport.isHeld) viewport.centre = centre;
    fitUnlessHeld();
    if (chosen) card.keepClearOf(boxes.get(chosen));
  }

  async function update() {
    await neighbourhood.update(roots());
    await redraw(chosen ?? viewport.nearest([...boxes.values()])?.theorem.id);
    if (location.hash) record();
  }

  frame.addEventListener("click", (event) => {
    const [button, node] = [event.target.closest("[role=button]"), event.target.closest(".node")];
    if (button) return press(button);
    // A second click, or one for a new tab, follows the link.
    if (node && (node.dataset.id === chosen || event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    choose(node?.dataset.id);
  });
  frame.addEventListener("keydown", ({ key, target }) => {
    if (target.matches("[role=button]") && (key === "Enter" || key === " ")) press(target);
    if (key === "Escape") choose(null);
  });
  frame.addEventListener("pointerover", ({ target }) => light(target.closest(".node")?.dataset.id ?? chosen));
  byId("dismiss").onclick = () => choose(null);
  byId("zoom-in").onclick = () => viewport.zoom(1.3);
  byId("zoom-out").onclick = () => viewport.zoom(1 / 1.3);
  byId("fit").onclick = () => viewport.fitAndHold();
  byId("turn").onclick = () => step(async () => {
    sideways = !sideways;
    await redraw();
    viewport.fit(LEGIBLE, boxes.get(chosen ?? neighbourhood.roots[0]));
    if (chosen) card.keepClearOf(boxes.get(chosen));
  });
  byId("legend").open = matchMedia("(min-width: 821px)").matches;
  addEventListener("resize", fitUnlessHeld);
  addEventListener("popstate", () => {
    clearTimeout(recording);
    inTurn(showAddress);
  });
  document.addEventListener("refresh", ({ detail: pending }) => pending.push(inTurn(update)));
  inTurn(showAddress);
}
