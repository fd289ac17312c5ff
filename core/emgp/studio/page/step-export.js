import { working } from "./activity.js";
import {
  cards,
  checkbox,
  choice,
  choose,
  current,
  picker,
  rebuild,
  steering,
  steers,
} from "./choices.js";
import { counted, el, message, needModel, primary, shortName, simulatedTag } from "./dom.js";
import { call, studio } from "./link.js";

const kib = (bytes) => `${(bytes / 1024).toFixed(1)} KiB`;
const plain = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
const TILES = {
  program_bytes: "Weights, in flash",
  state_bytes: "State, in RAM",
  flash_bytes: "Flash, as built",
  ram_bytes: "RAM, as built",
};

function exported({ model, target, folder, files, figures }) {
  const tiles = Object.entries(TILES).filter(([key]) => key in figures);
  const others = Object.entries(figures).filter(([key]) => !(key in TILES));
  return [
    el(".row", el("h2", `${shortName(model.name)} for ${target}`), simulatedTag(model)),
    el(
      "p.note.good",
      `Wrote ${counted(files.length, "file")} to `,
      el("code", { id: "exported" }, folder),
    ),
    el(
      ".tiles",
      tiles.map(([key, title]) => el(".tile", el("p", title), el("b", kib(figures[key])))),
    ),
    el(
      "table.list",
      others.map(([key, value]) =>
        el("tr", el("td", key.replaceAll("_", " ")), el("td", plain(value))),
      ),
    ),
    el(
      "ul.files",
      [...new Set(files.map((name) => name.replace(/\/.*/, "/")))].map((name) =>
        el("li", el("code", name)),
      ),
    ),
  ];
}

function outcome(state, model) {
  if (studio.frame.job?.name === "export")
    return working("Exporting", "Building and checking can take a minute.");
  if (choice("exported")) return { node: exported(choice("exported")) };
  const command = el("code", `emgp stream ${state.folder}/${model.name}`);
  return {
    node: message(
      "Take it with you",
      "Firmware decides just as the model does here. To use it on this computer, none is needed:",
      command,
    ),
  };
}

export default {
  name: "Export",
  title: "Export the model",
  lead: "Write it as firmware, as a library or as a graph.",
  isDone: () => choice("exported"),
  build(state) {
    const model = current("models");
    if (!model) return { nodes: needModel() };
    const target = choice("target", "c"),
      hasAxes = model.task === "classes" && steers(model);
    const steered = hasAxes && choice("axes", false) ? steering(model) : null;
    const start = async () => {
      const asked = {
        model: model.name,
        target,
        steering: steered?.gestures,
        verify: choice("verify", false),
      };
      choose("exported", { model, target, ...(await call("export", asked)) });
      rebuild();
    };
    const { node, draw } = outcome(state, model);
    const targets = el(
      ".targets",
      cards(
        "target",
        target,
        Object.entries(state.targets).map(([name, line]) => [name, name, line]),
      ),
    );
    const side = el(
      ".card.side",
      picker("models", "Model"),
      hasAxes && checkbox("axes", false, "Give two axes, as in the Fitts test"),
      steered?.controls,
      checkbox("verify", false, "Build it, and check it on a recording"),
      el(".foot", primary("Export", start, { disabled: Boolean(studio.frame.job) })),
    );
    return { nodes: [side, el(".card.wide", el("h2", "Target"), targets, node)], draw };
  },
};
