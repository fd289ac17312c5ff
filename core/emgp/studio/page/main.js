// The frame around the steps. Each step builds its elements, and may draw each frame into them.

import { togglePause } from "./activity.js";
import { choose } from "./choices.js";
import { el, fill, simulatedTag, write } from "./dom.js";
import { call, connect, studio } from "./link.js";
import { addColumns, forget } from "./scope.js";
import exporting from "./step-export.js";
import fitts from "./step-fitts.js";
import record from "./step-record.js";
import source from "./step-source.js";
import train from "./step-train.js";
import trying from "./step-try.js";

const STEPS = new Map(
  Object.entries({ source, record, train, try: trying, fitts, export: exporting }),
);
const byId = (id) => document.getElementById(id);
const here = () => (STEPS.has(location.hash.slice(1)) ? location.hash.slice(1) : "source");
const canPause = () => ["record", "fitts"].includes(studio.frame.kind);

let view = {},
  hasFrame = false,
  lamp = el("strong");

function buildFrame(state) {
  const names = [...STEPS.keys()],
    step = STEPS.get(here()),
    next = names[names.indexOf(here()) + 1];
  fill(
    byId("steps"),
    [...STEPS].map(([name, own], n) => {
      const link = el(
        own.isDone?.(state) ? "a.done" : "a",
        { href: `#${name}` },
        el("b", `${n + 1}`),
        own.name,
      );
      link.ariaCurrent = own === step ? "step" : null;
      return link;
    }),
  );
  write(byId("title"), step.title);
  write(byId("lead"), step.lead);
  const onward = !step.isDone || step.isDone(state) ? "a.button.primary" : "a.button";
  fill(
    byId("onward"),
    next && !canPause() && el(onward, { href: `#${next}` }, `Next: ${STEPS.get(next).name} →`),
  );
  const signal = state.source;
  lamp = el("strong.lamp", signal?.name ?? "No source");
  fill(
    byId("signal"),
    lamp,
    signal && el("span", `${signal.channels.length} channels, ${Math.round(signal.rate)} Hz`),
    simulatedTag(signal),
  );
}

function build() {
  if (!hasFrame) return;
  const focused = document.activeElement?.id;
  buildFrame(studio.state);
  view = STEPS.get(here()).build(studio.state);
  fill(byId("step"), view.nodes);
  if (focused) byId(focused)?.focus();
}

function draw() {
  requestAnimationFrame(draw);
  const signal = studio.state?.source;
  lamp.classList.toggle("on", Boolean(signal) && !signal.failure && !studio.frame.silent);
  view.draw?.(studio.frame);
}

function onFrame(frame, earlier) {
  if (frame.restarted) forget();
  if (frame.columns) addColumns(frame.columns);
  const isOther = frame.kind !== earlier.kind || frame.name !== earlier.name;
  if (isOther && frame.kind === "record") choose("sessions", frame.name);
  if (isOther && frame.kind === "fitts") choose("tests", frame.name);
  if (isOther || !hasFrame || frame.job?.name !== earlier.job?.name) {
    if (!hasFrame && canPause()) history.replaceState(null, "", `#${frame.kind}`);
    hasFrame = true;
    build();
  }
}

function onGone(wasReplaced) {
  const [title, text] = byId("gone").querySelectorAll("h2, p");
  write(title, wasReplaced ? "The studio is open in another tab" : "The studio does not answer");
  write(
    text,
    `Every finished take and trial is saved. ${wasReplaced ? "" : "The terminal may say why. If it has ended, run emgp studio again."}`,
  );
  byId("gone").hidden = false;
  view = {};
}

addEventListener("rebuild", build);
addEventListener("hashchange", () => {
  if (studio.frame.kind === "try") call("stop");
  else if (canPause() && studio.frame.kind !== here()) call("pause");
  build();
});
document.addEventListener("visibilitychange", () => document.hidden && canPause() && call("pause"));
addEventListener("keydown", (event) => {
  if (
    event.code !== "Space" ||
    !canPause() ||
    studio.frame.kind !== here() ||
    event.target.matches("button")
  )
    return;
  event.preventDefault();
  togglePause();
});
addEventListener("unhandledrejection", (event) => {
  write(byId("error").firstChild, event.reason.message);
  byId("error").hidden = false;
});
addEventListener("click", () => (byId("error").hidden = true), { capture: true });
byId("gone").querySelector("button").onclick = () => location.reload();

connect({ onState: build, onFrame, onGone });
draw();
