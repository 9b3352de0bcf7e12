// Expands random graphs, with shared lemmas and circles, and gives what went wrong with the order of their boxes.
async (trials) => {
  const SIZE = 220;
  const viz = await Viz.instance();
  const faults = [];
  const id = (number) => String(number).padStart(8, "0");
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;

  function randomGraph() {
    const all = Array.from({ length: SIZE }, (_, n) => ({ id: id(n), name: `lemma_${n}`, status: "Open", sketches: [], children: [], parents: [] }));
    for (let n = 0; 3 * n + 3 < SIZE; n++) {
      const sketch = (counts, ...children) => all[n].sketches.push({ counts, children: [...new Set(children)].filter((child) => child !== n).map(id) });
      sketch(true, 3 * n + 1, 3 * n + 2, 3 * n + 3, random(3) ? n : n + 1 + random(SIZE - n - 1));
      if (n && !random(6)) sketch(false, random(SIZE), random(SIZE));
      all[n].children = [...new Set(all[n].sketches.flatMap(({ children }) => children))];
      for (const child of all[n].children) all[Number(child)].parents.push(id(n));
    }
    const ways = Object.fromEntries(all.slice(1).map((theorem, n) => [theorem.id, id(Math.floor(n / 3))]));
    return { theorems: async (ids) => ids.map((each) => all[Number(each)]), ways: async () => ways };
  }

  for (let trial = 0; trial < trials; trial++) {
    const [source, sideways] = [randomGraph(), trial % 2 === 1];
    const [along, across] = sideways ? ["y", "x"] : ["x", "y"];
    const neighbourhood = new Neighbourhood(source);
    await neighbourhood.start([id(0)]);
    for (let step = 0; step < 12; step++) {
      const before = [...neighbourhood.order];
      const side = step % 4 === 3 ? "parents" : "children";
      const choices = before.filter((each) => neighbourhood.hidden(neighbourhood.known.get(each)[side]).length);
      if (choices.length) await neighbourhood.expand(choices[random(choices.length)], side);
      if (`${neighbourhood.order.filter((each) => before.includes(each))}` !== `${before}`) faults.push(`order ${trial} ${step}`);
      const { boxes } = layOut(viz, neighbourhood.shown, sideways);
      for (const row of Map.groupBy(boxes.values(), (box) => Math.round(box[across])).values()) {
        if (row.some((box, place) => place && box[along] <= row[place - 1][along])) faults.push(`row ${trial} ${step}`);
      }
    }
    const restored = new Neighbourhood(source);
    await restored.restore([id(0)], neighbourhood.shortIds);
    if (`${restored.order}` !== `${neighbourhood.order}`) faults.push(`address ${trial}`);
  }
  return faults;
}
