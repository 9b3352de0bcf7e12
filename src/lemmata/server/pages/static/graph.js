// The graph's page.
"use strict";
{
  const LEGIBLE = 0.62;
  const byId = (id) => document.getElementById(id);
  const [frame, scene, card, note] = ["graph", "scene", "chosen", "graph-note"].map(byId);
  const exported = typeof THEOREMS === "undefined" ? null : new Map(THEOREMS.map((theorem) => [theorem.id, theorem]));
  const neighbourhood = new Neighbourhood(load);
  const viewport = new Viewport(frame, scene);
  const graphviz = Viz.instance();
  let boxes = new Map();
  let chosen = null;
  let drawn = "";
  let sideways;
  let latest = Promise.resolve();

  async function load(ids) {
    if (exported) return ids.flatMap((id) => exported.get(id) ?? []);
    const found = new Map();
    for (let start = 0; start < ids.length; start += 100) {
      const query = new URLSearchParams(ids.slice(start, start + 100).map((id) => ["id", id]));
      const answer = await fetch(`${TOP}graph/theorems?${query}`);
      if (!answer.ok) throw new Error(`the server answered ${answer.status}`);
      for (const theorem of await answer.json()) found.set(theorem.id, theorem);
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  function roots() {
    const asked = new URLSearchParams(location.search).get("root");
    return exported?.has(asked) ? [asked] : [...byId("start").children].map((root) => root.value);
  }

  function light(id) {
    for (const wire of scene.querySelectorAll(".wire")) wire.classList.toggle("lit", wire.ends.includes(id));
  }

  function choose(id) {
    const theorem = neighbourhood.shown.get((chosen = id));
    for (const node of scene.querySelectorAll(".node")) node.classList.toggle("chosen", node.dataset.id === id);
    light(id);
    if ((card.hidden = !theorem)) return;
    const fill = (selector, properties) => Object.assign(card.querySelector(selector), properties);
    fill(".badge", { className: `badge ${theorem.look}`, textContent: theorem.caption });
    fill("[data-part=claim]", { textContent: theorem.claimedBy ? `claimed by ${theorem.claimedBy}` : "" });
    fill(".name", { textContent: theorem.name, href: theorem.href });
    fill("[data-part=title]", { textContent: theorem.title });
    fill(":scope > pre", { textContent: theorem.type });
    fill("[data-part=page]", { href: theorem.href });
    fill("[data-part=centre]", { href: `?${new URLSearchParams({ root: id })}` });
    enliven(fill(".prose", { innerHTML: theorem.prose }));
  }

  function fitUnlessHeld() {
    if (!viewport.isHeld) viewport.fit(LEGIBLE, boxes.get(roots()[0]));
  }

  /** The theorem `anchor` keeps its place on the screen. */
  async function redraw(anchor) {
    const viz = await graphviz;
    if (neighbourhood.shown.size) sideways ??= fitsBetterSideways(viz, neighbourhood, frame);
    const content = JSON.stringify([sideways, ...neighbourhood.shown.values()]);
    note.textContent = neighbourhood.shown.size ? "" : "There is no statement yet.";
    if (content === drawn) return;
    const before = boxes;
    boxes = draw(viz, scene, neighbourhood, sideways);
    drawn = content;
    for (const node of scene.querySelectorAll(".node")) {
      const { id } = node.dataset;
      node.classList.toggle("root", roots().includes(id));
      node.classList.toggle("changed", before.size > 0 && before.get(id)?.theorem.look !== boxes.get(id).theorem.look);
    }
    const [was, is] = [before.get(anchor), boxes.get(anchor)];
    if (viewport.isHeld && was && is) viewport.pan((was.x - is.x) * viewport.scale, (was.y - is.y) * viewport.scale);
    fitUnlessHeld();
    choose(chosen);
  }

  /** One change at a time, since each waits for the server. */
  function change(action, anchor) {
    latest = latest.then(action).then(() => redraw(anchor)).catch((error) => {
      note.textContent = `The graph cannot be drawn: ${error.message}.`;
    });
    return latest;
  }

  function expand({ ids, anchor }) {
    viewport.isHeld = true;
    change(() => neighbourhood.expand(ids), anchor);
  }

  const update = () => change(() => neighbourhood.update(roots()), chosen ?? roots()[0]);

  frame.addEventListener("click", (event) => {
    const [more, node] = [event.target.closest(".more"), event.target.closest(".node")];
    if (more) return expand(more);
    // A second click, or one for a new tab, follows the link.
    if (node && (node.dataset.id === chosen || event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    choose(node?.dataset.id);
  });
  frame.addEventListener("keydown", ({ key, target }) => {
    if (target.matches(".more") && (key === "Enter" || key === " ")) expand(target);
    if (key === "Escape") choose(null);
  });
  frame.addEventListener("pointerover", ({ target }) => light(target.closest(".node")?.dataset.id ?? chosen));
  byId("dismiss").onclick = () => choose(null);
  byId("zoom-in").onclick = () => viewport.zoom(1.3);
  byId("zoom-out").onclick = () => viewport.zoom(1 / 1.3);
  byId("fit").onclick = () => viewport.fit();
  byId("turn").onclick = () => change(() => ([sideways, viewport.isHeld] = [!sideways, false]));
  addEventListener("resize", fitUnlessHeld);
  document.addEventListener("refresh", ({ detail: pending }) => pending.push(update()));
  update();
}
