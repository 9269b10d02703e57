// The headline figures, undo and saving, and any message.

function headerPanel({ view, send, local }) {
  const { effect, log, about } = view;
  const figure = (label, value, note) =>
    h("div.figure", {}, h("span", {}, label), h("strong", {}, value), h("small", {}, note));
  const size = (at) => effect.size[at] !== effect.old_size[at] && `was ${effect.old_size[at]}`;
  const [, low, high] = effect.change;
  const verdict = low > 0 ? "▲ " : high < 0 ? "▼ " : "";
  const withProject = h("input", {
    type: "checkbox",
    checked: local.project,
    onchange: (event) => (local.project = event.target.checked),
  });
  return [
    figure(`Gini, ${about.test}`, giniText(effect.gini[0]), `${giniText(effect.gini[1])} to ${giniText(effect.gini[2])}`),
    figure(`Against ${pinnedCard(log)}`, verdict + giniChange(effect.change[0]), `${giniChange(low)} to ${giniChange(high)}`),
    figure("Characteristics", effect.size[0], size(0)),
    figure("Attributes", effect.size[1], size(1)),
    h("div.actions", {},
      button("Undo", "Undo", () => send("go_to", { at: log.at - 1 }), { disabled: !log.at }),
      button("Redo", "Redo", () => send("go_to", { at: log.at + 1 }), { disabled: log.at + 1 === log.edits.length }),
      button("Pin card", "Compare later edits with this card", () => send("pin", { at: log.at }), { disabled: log.pinned === log.at }),
      about.saves && about.copies_data &&
        h("label.check", { title: "Also save a project file, with a copy of the data" }, withProject, "with project and data"),
      about.saves && button("Save", "Save", () => send("save", { project: !!local.project }), { class: "primary" }),
    ),
  ];
}

function statusPanel({ view, send }) {
  if (!view.busy) return h("span.quiet", {}, `${whole(view.about.rows[0])} training rows, ${whole(view.about.rows[1])} ${view.about.test}`);
  return [h("span.spinner"), h("span.busy", {}, view.busy), button("Cancel", "Cancel", () => send("cancel"))];
}

function messagePanel({ view, send, local }) {
  const { problem, notice, log, effect } = view;
  const message = (kind, ...content) => h("div.message", { class: kind }, content);
  const undo = button("Undo", "Undo this edit", () => send("go_to", { at: log.at - 1 }));
  return [
    view.closed && message("error", "The workbench has stopped. Your edits are kept: start it again to go on."),
    local.refusal && message("error", h("p", {}, local.refusal)),
    notice && message(notice.is_error ? "error" : "", h("p", {}, notice.text)),
    problem?.error && message("error", h("p", {}, h("strong", {}, "No card, so the last good one is shown. "), problem.error), undo),
    problem && !problem.error &&
      message("", h("p", {}, "The fit was cancelled, so the card is from before the last edit."), button("Fit", "Fit again", () => send("refit")), undo),
    effect.warnings.map((text) => message("warning", h("p", {}, text))),
  ];
}
