// Search in an exported site, which has no server to ask. It has the server's words and its tiers.
"use strict";
{
  const LISTED = 200;
  const form = document.getElementById("query");
  const theorems = new Map(THEOREMS.map((theorem) => [theorem.id, theorem]));
  const stems = new Map();

  function stem(word) {
    if (!stems.has(word)) stems.set(word, lunr.stemmer(new lunr.Token(word)).toString());
    return stems.get(word);
  }

  const wordsIn = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const stemsIn = (text) => new Set(wordsIn(text).map(stem));
  const folded = (name) => name.toLowerCase().replaceAll(".", "_");
  const entries = WORDS.map(([id, name, all]) => ({ theorem: theorems.get(id), inName: stemsIn(name), anywhere: stemsIn(all) }));

  function matches(query) {
    if (!query) return entries.toReversed();
    const wanted = [...stemsIn(query)];
    const hasAll = (found) => wanted.length > 0 && wanted.every((word) => found.has(word));
    const tiers = [
      ({ theorem }) => theorem.name === query,
      ({ inName }) => hasAll(inName),
      ({ anywhere }) => hasAll(anywhere),
      ({ theorem }) => query.split(/\s+/).every((part) => folded(theorem.name).includes(folded(part))),
    ];
    return [...new Set(tiers.flatMap((tier) => entries.filter(tier)))];
  }

  function listed({ theorem }) {
    const name = element("a", { className: "name", href: theorem.href }, theorem.name);
    const badges = [element("span", { className: `badge ${theorem.look}` }, theorem.caption)];
    if (theorem.flagged) badges.push(element("span", { className: "badge disproved" }, "Flagged"));
    return element("article", { className: "entry" },
      element("header", {}, name, ...badges, element("bdi", { className: "quiet", innerHTML: theorem.title })),
      element("div", { className: "prose", innerHTML: theorem.prose }),
      element("pre", { className: "lean bare" }, theorem.type));
  }

  function search() {
    const status = form.status.value;
    const found = matches(form.q.value.trim()).filter(({ theorem }) => !status || theorem.status === status);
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
