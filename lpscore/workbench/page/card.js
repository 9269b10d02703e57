// The whole card, its findings, the points that moved, and the log.

function cardPanel({ view }) {
  const rows = view.effect.card.map(({ name, rows }) => [
    h("tr.group", {}, h("th", { colspan: 4 }, name)),
    rows.map(([label, points, count, rate]) =>
      h("tr", {}, h("td.label", {}, label), numberCell(h("strong", {}, plain(points))), numberCell(whole(count)), numberCell(percent(rate)))),
  ]);
  return [h("p", {}, view.effect.heading), table(["Attribute", ">Points", ">Rows", ">Bad rate"], rows)];
}

function findingList(findings) {
  return findings?.map((own) =>
    h("div.finding", { class: own.severity },
      h("strong", {}, `${own.severity}: ${own.kind}${own.characteristic && ` in ${own.characteristic}`}`),
      h("p", {}, own.message)));
}

function findingsPanel({ view }) {
  if (!view.findings) return h("p.quiet", {}, "The card is being reviewed.");
  return view.findings.length ? findingList(view.findings) : h("p.quiet", {}, "The review has no findings.");
}

function movedPanel({ view }) {
  const { moved, more_moved } = view.effect;
  const absent = "(not on the card)";
  const stayed = (own) => own.old_attribute !== absent && own.new_attribute !== absent;
  const groups = [...Map.groupBy(moved.toSorted((a, b) => stayed(a) - stayed(b)), (own) => own.characteristic)].map(([name, rows]) => {
    const title = (note) => h("tr.group", {}, h("th", {}, name), h("td.number", { colspan: 2 }, note));
    const points = (own) => [numberCell(h("span.quiet", {}, `${plain(own.old)} → `), plain(own.new)), numberCell(h("strong", {}, signed(own.change)))];
    if (name === "(base)") return h("tr.group", {}, h("th", {}, "Base"), points(rows[0]));
    if (rows[0].new_attribute === absent) return title("left the card");
    if (rows[0].old_attribute === absent) return title("joined the card");
    return [title(""), rows.map((own) =>
      h("tr", {}, h("td.label", {}, own.new_attribute, own.old_attribute !== own.new_attribute && h("small.quiet", {}, `was ${own.old_attribute}`)), points(own)))];
  });
  return [
    h("h3", {}, `Points that moved since ${pinnedCard(view.log)}`),
    moved.length ? h("table", {}, h("tbody", {}, groups)) : h("p.quiet", {}, "None."),
    more_moved > 0 && h("p.quiet", {}, `And ${more_moved} more.`),
  ];
}

function logPanel({ view, send }) {
  const { edits, at, pinned } = view.log;
  const rows = edits.map((own, number) =>
    h("tr", { class: [number > at && "undone", number === at && "best"] },
      numberCell(number || ""),
      h("td.label", { title: own.time }, own.words, own.failed && h("span.tag.conflict", {}, "no card"), number > at && h("span.tag", {}, "undone")),
      cell(number > 0 && field(`Reason for edit ${number}`, own.reason, (reason) => send("explain", { at: number, reason }), { class: "wide" })),
      h("td.number", {},
        button("Go to", `Go to edit ${number}`, () => send("go_to", { at: number }), { class: "small", disabled: number === at }),
        button("Pin", `Compare with edit ${number}`, () => send("pin", { at: number }), { class: "small", "aria-pressed": number === pinned }))));
  return [table(["", "Edit", "Reason", ""], rows), h("p.quiet", {}, "The log goes into the card's history and the report.")];
}
