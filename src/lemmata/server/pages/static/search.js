// Search in an exported site, which has no server to ask.
"use strict";
{
  const LISTED = 200;
  const form = document.getElementById("query");
  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const entries = THEOREMS.filter((theorem) => !theorem.deprecated && theorem.status !== "Task").reverse().map((theorem) => {
    const name = folded(`${theorem.name} ${theorem.title}`);
    return { theorem, name, text: name + folded(` ${theorem.type} ${theorem.prose.replace(/<[^>]*>/g, " ")}`) };
  });

  function listed({ theorem }) {
    const name = element("a", { className: "name", href: theorem.href }, theorem.name);
    const badge = element("span", { className: `badge ${theorem.look}` }, theorem.caption);
    return element("article", { className: "entry" },
      element("header", {}, name, badge, element("bdi", { className: "quiet" }, theorem.title)),
      element("div", { className: "prose", innerHTML: theorem.prose }),
      element("pre", { className: "lean bare" }, theorem.type));
  }

  function search() {
    const words = folded(form.q.value).split(/\s+/);
    const status = form.status.value;
    const has = (text) => words.every((word) => text.includes(word));
    const found = entries.filter(({ theorem, text }) => (!status || theorem.status === status) && has(text));
    found.sort((a, b) => has(b.name) - has(a.name));
    const card = element("section", { className: "card" }, ...found.slice(0, LISTED).map(listed));
    if (!found.length) card.append(element("p", { className: "empty" }, "Nothing matches."));
    if (found.length > LISTED) card.append(element("p", { className: "empty" }, `${found.length - LISTED} more match.`));
    document.getElementById("results").replaceChildren(card);
    enliven(card);
  }

  const asked = new URLSearchParams(location.search);
  form.q.value = asked.get("q") ?? "";
  form.status.value = asked.get("status") ?? "";
  form.addEventListener("input", search);
  search();
}
