// Other cards: the frontier of Gini against size, and those near the best.

function explorePanel(page) {
  const { view, send } = page;
  const section = (study, title, label) => [
    h("h3", {}, title, !view[study] && button("Find", label, () => send("study", { what: study }))),
    study === "frontier" && view.frontier?.length > 0 && frontierChart(page),
    view[study] && (view[study].length ? offerTable(study, page) : h("p.quiet", {}, "None was found.")),
  ];
  return [section("frontier", "Gini against size", "Find the frontier"), section("near", "Cards near the best", "Find cards near the best")];
}

function offerTable(study, { view, send }) {
  const names = (sign, listed) => listed.length > 0 && h("div", {}, `${sign} ${listed.length > 4 ? `${listed.length} columns` : listed.join(", ")}`);
  const rows = view[study].map((own, index) =>
    h("tr", {},
      h("td.label", { title: [...own.drops, ...own.adds].join(", ") },
        own.names.length < own.drops.length ? names("only", own.names) : [names("without", own.drops), names("with", own.adds)],
        !own.drops.length && !own.adds.length && "the same columns"),
      own.size.map((count) => numberCell(count)), numberCell(giniText(own.gini)), numberCell(interval(own.change)),
      cell(button("Adopt", `Adopt: ${own.words}`, () => send("adopt", { study, index }), { class: "small" }))));
  return table(["Differs", ">Columns", ">Attributes", ">Gini", ">Against this card", ""], rows);
}

function frontierChart({ view, send }) {
  const [width, height, left, bottom] = [640, 200, 44, 166];
  const here = { size: view.effect.size, gini: view.effect.gini[0] };
  const all = [...view.frontier, here];
  const [low, high] = [Math.min, Math.max].map((end) => end(...all.map((own) => own.gini)));
  const most = Math.max(...all.map((own) => own.size[0]));
  const x = (own) => left + ((width - left - 40) * own.size[0]) / most;
  const y = (gini) => bottom - 12 - ((bottom - 40) * (gini - low)) / (high - low || 1);
  const dots = view.frontier.map((own, index) => [
    h("circle.offer", { cx: x(own), cy: y(own.gini), r: 6, onclick: () => send("adopt", { study: "frontier", index }) },
      h("title", {}, `${own.words}: Gini ${giniText(own.gini)}. Click to adopt it.`)),
    h("text.edge", { x: x(own), y: bottom + 14 }, own.size[0]),
  ]);
  return h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Gini against characteristics" },
    [low, (low + high) / 2, high].map((gini) => [
      h("line.grid", { x1: left, x2: width, y1: y(gini), y2: y(gini) }),
      h("text.tick", { x: left - 5, y: y(gini) + 4 }, giniText(gini)),
    ]),
    h("path.train", { d: `M${view.frontier.map((own) => `${x(own)},${y(own.gini)}`).join("L")}` }),
    h("circle.here", { cx: x(here), cy: y(here.gini), r: 10 }),
    h("text.edge", { x: x(here), y: y(here.gini) - 15 }, "this card"),
    dots,
    h("text.edge", { x: width / 2, y: height - 4 }, "characteristics"));
}
