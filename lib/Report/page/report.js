"use strict";
// Every string enters the page as a text node, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "rect", "line", "text", "title", "path", "circle", "g"].includes(tag);
  const node = isDrawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) node.append(child);
  return node;
}

const number = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => (100 * share).toFixed(1) + "%";
const kib = (bytes) => (bytes < 1024 ? bytes + " B" : (bytes / 1024).toFixed(1) + " KiB");
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const hint = (...text) => make("p", { class: "hint" }, text);
const legend = (colours) =>
  hint(Object.entries(colours).map(([name, colour]) => [
    make("span", { class: "key", style: "background:" + colour }),
    name,
  ]));

// ---- Charts ----

const WIDTH = data.files?.length > 1 ? 880 : 1100, LEFT = 75, RIGHT = 30, TOP = 22, BOTTOM = 38;

function ticks(least, most, unit = 1) {
  const rough = (most - least) / unit / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const values = [];
  for (let value = Math.ceil(least / step) * step; value <= most; value += step) values.push(value);
  return values;
}

// An axis has a `most`, and perhaps a `least`, a `unit` and a `title`.
function chart(height, across, up) {
  const scale = ({ least = 0, most }, from, to) => (value) =>
    from + ((to - from) * (value - least)) / Math.max(most - least, 1);
  const x = scale(across, LEFT, WIDTH - RIGHT), y = scale(up, height - BOTTOM, TOP);
  const svg = make("svg", { viewBox: `0 0 ${WIDTH} ${height}` });
  const label = (value, unit = 1) => (value / unit).toLocaleString("en");
  for (const value of ticks(across.least ?? 0, across.most, across.unit))
    svg.append(
      make("line", { x1: x(value), x2: x(value), y1: TOP, y2: height - BOTTOM, stroke: "#e6e9ee" }),
      make("text", { x: x(value), y: height - 22, "text-anchor": "middle" }, label(value, across.unit)));
  svg.append(make("text", { x: WIDTH / 2, y: height - 5, "text-anchor": "middle" }, across.title));
  if (up.title) {
    for (const value of ticks(up.least ?? 0, up.most, up.unit))
      svg.append(
        make("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value), stroke: "#e6e9ee" }),
        make("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, label(value, up.unit)));
    svg.append(make("text", { x: 0, y: 12 }, up.title));
  }
  return { svg, x, y };
}

// A box that shows as much of its label as fits, and all of `tip` under the pointer.
function box(x0, x1, y0, y1, fill, label, tip, room = [x0, x1, y0, y1]) {
  const width = Math.max(x1 - x0, 0.6), height = Math.max(y1 - y0, 0.6);
  const stroke = Math.min(width, height) > 3 ? "#fff" : "none";
  const shape = { class: "part", x: x0, y: y0, width, height, fill, stroke, "fill-opacity": 0.85 };
  const parts = [make("rect", shape, make("title", {}, tip))];
  const [left, right, top, bottom] = room, fits = Math.floor((right - left - 6) / 6.4);
  if (label && bottom - top >= 13 && fits >= Math.min(label.length, 6)) {
    const text = label.length > fits ? "…" + label.slice(1 - fits) : label;
    parts.push(make("text", { x: (left + right) / 2, y: (top + bottom) / 2 + 4, "font-size": 11, "text-anchor": "middle" }, text));
  }
  return make("g", {}, parts);
}

// The part of a box that `cover` leaves free and that holds the most of a label.
function uncover(room, cover) {
  const [x0, x1, y0, y1] = room, [left, right, top, bottom] = cover;
  if (left >= x1 || right <= x0 || top >= y1 || bottom <= y0) return room;
  const worth = ([x0, x1, y0, y1]) => (y1 - y0 >= 13 ? x1 - x0 : -1);
  const sides = [[x0, left, y0, y1], [right, x1, y0, y1], [x0, x1, y0, top], [x0, x1, bottom, y1]];
  return sides.reduce((best, side) => (worth(side) > worth(best) ? side : best));
}

// "operator 3 (CONV_2D 'name')" becomes "3 CONV_2D 'name'", also along a chain.
const brief = (name) =>
  name.replace(/^(the result|some rows|constants) of /, "").split(/ \+ (?=operator )/)
    .map((part) => part.replace(/^(operator|layer) (\d+) \((.*)\)$/s, "$2 $3")).join(" + ");

const KINDS = {
  input: "#7fc8a9", output: "#e8a0bf", state: "#b8a1e3",
  result: "#8db8ea", rolling: "#f5b461", constants: "#c3c9d2",
};
const KIND_NAMES = { result: "whole result", rolling: "rows in a cascade", constants: "weights and scales" };

function memoryMap(region, most) {
  const up = { most: most.bytes, unit: 1024, title: "At KiB" };
  const { svg, x, y } = chart(400, { most: most.cycles, title: "Cycles" }, up);
  // The rolling buffers of one cascade are alive together.
  const cascades = [];
  for (const { from, to } of region.buffers.filter((b) => b.kind == "rolling").sort((a, b) => a.from - b.from))
    if (from < cascades.at(-1)?.to) cascades.at(-1).to = Math.max(cascades.at(-1).to, to);
    else cascades.push({ from, to });
  for (const { from, to } of cascades)
    svg.append(box(x(from), x(to), 4, 19, KINDS.rolling, "cascade", "Layers that run together, stripe by stripe"));
  const buffers = [...region.buffers].sort((a, b) => b.bytes - a.bytes);
  // Only CPU operators use a buffer that lasts no time.
  const places = buffers.map((b) => [x(b.from) - (b.to > b.from ? 0 : 8), x(b.to), y(b.offset + b.bytes), y(b.offset)]);
  for (const [index, b] of buffers.entries()) {
    const place = places[index], isWide = place[1] - place[0] > 30;
    const room = isWide ? places.slice(index + 1).reduce(uncover, place) : place;
    const tip = `${b.name}\n${kib(b.bytes)} at ${number(b.offset)}\ncycles ${number(b.from)} to ${number(b.to)}`;
    svg.append(box(...place, KINDS[b.kind], brief(b.name), tip, room));
  }
  const at = x(region.peak_cycle), red = "#c4161c";
  svg.append(make("line", { class: "peak", x1: at, x2: at, y1: TOP, y2: y(0), stroke: red, "stroke-width": 2 }));
  const kinds = Object.entries(KINDS).filter(([kind]) => region.buffers.some((b) => b.kind == kind));
  return [
    make("h3", {}, `The ${region.name}, ${kib(region.bytes)}`),
    svg,
    legend({
      ["peak: " + kib(region.peak_bytes)]: red,
      ...Object.fromEntries(kinds.map(([kind, colour]) => [KIND_NAMES[kind] ?? kind, colour])),
    }),
  ];
}

function timeline(file, most) {
  const { svg, x } = chart(150, { most: most.cycles, title: "Cycles" }, { most: 1 });
  const colours = { "the MACs": "#8db8ea", "the output stage": "#7fc8a9" }, spare = ["#b8a1e3", "#f5b461"];
  for (const { bound } of file.operators) colours[bound] ??= bound.startsWith("waits") ? "#e8a0bf" : spare.shift();
  const lanes = { Compute: 22, Stalls: 62, DMA: 82 };
  for (const [name, top] of Object.entries(lanes)) svg.append(make("text", { x: 0, y: top + 14 }, name));
  let now = 0;
  for (const [start, end, row, summary] of file.timeline) {
    const tip = `${summary}\n${number(end - start)} cycles`, operator = file.operators[row];
    if (!operator) {
      svg.append(box(x(start), x(end), lanes.DMA, 110, "#9aa3b0", "", tip));
      continue;
    }
    if (start - now > most.cycles / 5000)
      svg.append(box(x(now), x(start), lanes.Stalls, 78, "#c4161c", "", `${number(start - now)} cycles before ${operator.name}`));
    now = Math.max(now, end);
    svg.append(box(x(start), x(end), lanes.Compute, 58, colours[operator.bound], brief(operator.name), `${operator.name}\n${tip}`));
  }
  return [svg, legend(Object.fromEntries(Object.entries(colours).map(([name, colour]) => ["bound by " + name, colour])))];
}

function curve(file) {
  if (!file.curve.length) return [];
  const points = [...file.curve, file], cycles = points.map((point) => point.cycles);
  const across = { most: 1.05 * greatest(points.map((p) => p.sram_bytes)), unit: 1024, title: "SRAM, KiB" };
  const up = { least: 0.95 * Math.min(...cycles), most: 1.03 * greatest(cycles), title: "Cycles" };
  const { svg, x, y } = chart(260, across, up);
  const steps = file.curve.map((p, index) => (index ? `H${x(p.sram_bytes)}V${y(p.cycles)}` : `M${x(p.sram_bytes)} ${y(p.cycles)}`));
  svg.append(make("path", { d: steps.join("") + `H${WIDTH - RIGHT}`, fill: "none", stroke: "#3b78c4", "stroke-width": 2 }));
  for (const p of points) {
    const tip = `${kib(p.sram_bytes)}, ${number(p.cycles)} cycles\n` + (p == file ? "this file" : "--sram-limit " + p.sram_limit);
    const look = p == file ? { class: "chosen", r: 7, fill: "#c4161c" } : { r: 4, fill: "#3b78c4" };
    svg.append(make("circle", { cx: x(p.sram_bytes), cy: y(p.cycles), ...look }, make("title", {}, tip)));
  }
  svg.append(make("text", { x: x(file.sram_bytes), y: y(file.cycles) - 12, fill: "#c4161c", "text-anchor": "middle" }, "this file"));
  return svg;
}

// ---- Tables ----

// A column is a title, a function from a row to its value and, for a number, one that shows it.
function table(rows, columns) {
  const body = make("tbody", {});
  const fill = (order) =>
    body.replaceChildren(...order.map((row) => make("tr", {}, columns.map(([, get, show]) =>
      make("td", { class: show ? "number" : "" }, get(row) == null ? "" : (show ?? String)(get(row)))))));
  const heads = columns.map(([title, get, show]) => {
    const head = make("th", { class: show ? "number" : "", tabindex: 0 }, title);
    head.onclick = () => {
      const sign = head.ariaSort == "descending" ? 1 : -1;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.ariaSort = sign < 0 ? "descending" : "ascending";
      const compare = (a, b) => (show ? (a ?? 0) - (b ?? 0) : a.localeCompare(b, "en", { numeric: true }));
      fill([...rows].sort((a, b) => sign * compare(get(a), get(b))));
    };
    head.onkeydown = (event) => event.key == "Enter" && head.click();
    return head;
  });
  fill(rows);
  return make("table", {}, make("thead", {}, make("tr", {}, heads)), body);
}

const operators = (file) =>
  table(file.operators, [
    ["Operator", (row) => brief(row.name)],
    ["Runs as", (row) => row.work],
    ["Cycles", (row) => row.cycles, number],
    ["Share", (row) => row.cycles / file.cycles, percent],
    ["MAC use", (row) => row.mac_use || null, percent],
    ["Bound by", (row) => row.bound.replace(/^the /, "")],
    ["Moved", (row) => row.bytes_moved, kib],
    ["Weights", (row) => row.weight_bytes || null, kib],
    ["Of raw", (row) => (row.weights ? row.weight_bytes / row.weights : null), percent],
  ]);

// ---- Pages ----

function showFiles(files) {
  const most = { cycles: greatest(files.map((file) => file.cycles)) };
  const getMost = (name) => greatest(files.flatMap((f) => f.regions).filter((r) => r.name == name).map((r) => r.bytes));
  const section = (title, show) => {
    const parts = files.map((file) => make("div", {}, [show(file)]));
    if (parts.some((part) => part.hasChildNodes()))
      document.body.append(title ? make("h2", {}, title) : "", make("div", { class: "row" }, parts));
  };
  const advice = (file, topic) => file.advice.filter((a) => a.topic == topic).map((a) => {
    const [first, ...items] = a.text.split("\n");
    return [make("p", {}, first), items.length ? make("ul", {}, items.map((item) => make("li", {}, item))) : []];
  });
  document.title = files.map((file) => file.title).join(" and ");
  document.body.className = files.length > 1 ? "wide" : "";
  section("", (file) => [make("h1", {}, file.title), make("pre", {}, file.summary)]);
  section("Why is the memory this large?", (file) => advice(file, "memory"));
  section("", (file) => file.regions.map((region) => memoryMap(region, { ...most, bytes: getMost(region.name) })));
  section("Where does the time go?", (file) => advice(file, "time"));
  section("", (file) => timeline(file, most));
  section("", (file) => [
    make("h3", {}, "By type of operator"),
    make("ul", {}, file.operator_types.map(({ type, cycles }) =>
      make("li", {}, `${percent(cycles / file.cycles)} for ${type}, ${number(cycles)} cycles`))),
  ]);
  section("What would more SRAM buy?", (file) => [advice(file, "trade-off"), curve(file)]);
  section("Channel counts that waste", (file) => advice(file, "channels"));
  section("Operators on the CPU", (file) => [advice(file, "cpu-time"), advice(file, "cpu")]);
  section("Operators on the NPU", (file) => [
    hint("Click a title to sort. What is fused counts to the operator that it is fused into. Cycles are estimates."),
    operators(file),
  ]);
}

function showPackage({ title, summary, plans, profile }) {
  document.title = title;
  document.body.append(make("h1", {}, title), make("pre", {}, summary));
  const names = [["Operators", (row) => row.operator.split(" + ").map(brief).join(" + ")], ["Kernel", (row) => row.kernel]];
  if (profile) {
    const total = profile.launches.reduce((sum, row) => sum + row.time_ms, 0);
    document.body.append(
      make("h2", {}, `Profile of plan ${profile.plan} on ${profile.device}`),
      table(profile.launches, [
        ...names,
        ["ms", (row) => row.time_ms, (time) => time.toFixed(3)],
        ["Share", (row) => row.time_ms / total, percent],
        ["Of peak", (row) => row.share_of_peak || null, percent],
      ]));
  }
  plans.forEach((plan, index) =>
    document.body.append(
      make("h2", {}, `Plan ${index}: ${plan.name}`),
      hint(`${plan.launches.length} launches in an arena of ${kib(plan.arena_bytes)}. Fused operators share a row.`),
      table(plan.launches, [
        ...names,
        ["Global size", (row) => row.global.join(" × ")],
        ["Local size", (row) => row.local.join(" × ")],
        ["Products", (row) => row.products || null, number],
      ])));
}

if (data.files) showFiles(data.files);
else showPackage(data.package);
