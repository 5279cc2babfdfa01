// The list of functions and passes, the keys, and the place in the address.

/** @import { Step, Story } from "./data.js" */
import { drawChart } from "./chart.js";
import { byId, element, findingElement, readDump, readReport } from "./data.js";
import { Diff } from "./diff.js";

const report = readReport();
const functions = /** @type {HTMLSelectElement} */ (byId("functions"));
const showsAll = /** @type {HTMLInputElement} */ (byId("all"));
const diff = new Diff(byId("diff"));
let chosen = { story: -1, step: -1 };

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  j: () => void show(chosen.story, chosen.step + 1),
  k: () => void show(chosen.story, chosen.step - 1),
  "]": () => void show(chosen.story + 1),
  "[": () => void show(chosen.story - 1),
  b: () => void show(nextBroken(chosen.story)),
  n: diff.seekChange.bind(diff, 1),
  p: diff.seekChange.bind(diff, -1),
  f: diff.seekFinding.bind(diff),
  a: showsAll.click.bind(showsAll),
  t: switchTheme,
};

/** @type {typeof KEYS} While the list of passes has the focus. */
const LIST_KEYS = {
  ArrowDown: KEYS.j,
  ArrowUp: KEYS.k,
  Home: () => void show(chosen.story, 0),
  End: () => void show(chosen.story, byId("steps").children.length - 1),
};

function start() {
  document.title = `${report.source}: passes`;
  byId("source").textContent = report.source;
  byId("summary").textContent = byId("summary").title = report.summary;
  for (const story of report.functions) {
    const fault = faultOf(story);
    functions.add(new Option(fault ? `${story.name} (${fault})` : story.name));
  }
  showRemarks();

  functions.addEventListener("change", () => void show(functions.selectedIndex));
  showsAll.addEventListener("change", () => {
    diff.layOut(showsAll.checked);
  });
  byId("theme").addEventListener("click", switchTheme);
  addEventListener("resize", showChart);
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.target === functions) return;
    const action = KEYS[event.key] ?? (event.target === byId("steps") && LIST_KEYS[event.key]);
    if (!action) return;
    event.preventDefault();
    action();
  });
  followAddress();
  byId("steps").focus();
}

/** The address ends in the line of a dump, so that a pass can be linked to. */
function followAddress() {
  const isNamed = (/** @type {Step} */ step) => `#${step.line}` === location.hash;
  const story = report.functions.findIndex(({ steps }) => steps.some(isNamed));
  const step = report.functions[story]?.steps.findIndex(isNamed);
  void show(story < 0 ? nextBroken(-1) : story, step);
}

/** @param {Story} story */
function faultOf({ steps, remarks }) {
  const all = [...steps.map((step) => step.fault), ...remarks.map((remark) => remark.severity)];
  return ["error", "warning"].find((severity) => all.some((it) => it === severity));
}

/**
 * The function after `story` that has the gravest fault of all, going on from the first.
 * @param {number} story
 */
function nextBroken(story) {
  const faults = report.functions.map(faultOf);
  const gravest = faults.includes("error") ? "error" : "warning";
  const next = [faults.indexOf(gravest, story + 1), faults.indexOf(gravest), story, 0];
  return next.find((index) => index >= 0) ?? 0;
}

/**
 * The first pass with the function's gravest fault. After a crash, the last dump is the one to see.
 * @param {Story} story
 */
function firstToSee(story) {
  const fault = faultOf(story);
  const broken = story.steps.findIndex((step) => step.fault === fault);
  if (broken >= 0) return broken;
  return fault ? story.steps.length - 1 : Math.min(1, story.steps.length - 1);
}

/**
 * @param {number} storyIndex
 * @param {number} [stepIndex]
 */
async function show(storyIndex, stepIndex) {
  const story = report.functions[storyIndex];
  if (!story) return;
  stepIndex ??= firstToSee(story);
  const [earlier, step] = [story.steps[stepIndex - 1], story.steps[stepIndex]];
  if (!step) return;
  const isOtherStory = storyIndex !== chosen.story;
  const wanted = (chosen = { story: storyIndex, step: stepIndex });
  if (isOtherStory) showStory(story);
  showStep(earlier, step);
  showChart();
  history.replaceState(null, "", `#${step.line}`);

  byId("diff").ariaBusy = "true";
  const [before, after] = await Promise.all([
    earlier && readDump(earlier, earlier.last_line),
    readDump(step, step.line),
  ]);
  if (chosen !== wanted) return;
  diff.load(before, after, step.findings);
  diff.layOut(showsAll.checked);
  byId("diff").ariaBusy = "false";
}

/** @param {Story} story */
function showStory(story) {
  functions.selectedIndex = chosen.story;
  byId("tally").textContent = story.tally;
  byId("steps").replaceChildren();
  for (const [index, step] of story.steps.entries()) {
    const item = element(
      "div",
      step.fault ? `broken ${step.fault}` : "",
      element("span", "name", step.pass),
      element("span", "faint", step.size),
      badge(step),
    );
    Object.assign(item, {
      id: `step-${index}`,
      role: "option",
      title: `${step.pass}: ${step.size}`,
    });
    item.addEventListener("click", () => void show(chosen.story, index));
    byId("steps").append(item);
  }
  showRemarks(story);
}

/** @param {Story} [story] */
function showRemarks(story) {
  const pane = byId("story");
  const tone = (story && faultOf(story)) ?? "proved";
  pane.replaceChildren(...(story?.verdicts ?? []).map((it) => element("p", `badge ${tone}`, it)));
  if (story?.command) pane.append(element("code", "faint", story.command));
  for (const remark of [...(story?.remarks ?? []), ...report.remarks]) {
    pane.append(findingElement(remark));
  }
}

/**
 * @param {Step | undefined} earlier
 * @param {Step} step
 */
function showStep(earlier, step) {
  const [list, item] = [byId("steps"), byId(`step-${chosen.step}`)];
  for (const other of list.children) other.ariaSelected = String(other === item);
  list.setAttribute("aria-activedescendant", item.id);
  item.scrollIntoView({ block: "nearest" });
  byId("step").replaceChildren(step.pass, badge(step), element("span", "faint", step.reason ?? ""));
  byId("before").textContent = earlier ? `after ${earlier.pass}` : "no earlier dump";
  byId("after").textContent = step.pass.startsWith("before ") ? step.pass : `after ${step.pass}`;
}

/** @param {Step} step */
function badge({ verdict, fault }) {
  const word = (verdict === "differs" ? verdict : (fault ?? verdict)) ?? "";
  return element("span", `badge ${word}`, word);
}

function showChart() {
  const steps = report.functions[chosen.story]?.steps ?? [];
  byId("pressure").hidden = !steps.some((step) => Object.keys(step.peaks).length > 0);
  const parts = { chart: byId("chart"), legend: byId("legend") };
  drawChart(parts, steps, chosen.step, (step) => void show(chosen.story, step));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = style.colorScheme ? "" : isDark ? "light" : "dark";
}

start();
