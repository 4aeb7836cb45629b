import type { TopLevelSpec } from "vega-lite";
import { clip, formatDuration, plural, printable } from "#engine";
import type { Outlast, RunTree } from "../../lib/client/index.js";
import { figures } from "../render/run.js";
import { label } from "../render/text.js";
import { COLOURS, draw, figure, GREY, INK } from "./chart.js";
import { csv } from "./csv.js";
import { html, type Markup, page } from "./html.js";
import { type HtmlColumn, table } from "./table.js";
import { ACTIVITIES, FAULTS, isFault, type LaneEntry, type Timeline, timelineOf } from "./timeline.js";

const WIDTH = 820;
/** About how many bars of one kind a chart holds, and how many rows a table does, however long the run. */
const MAX_BARS = 2000;
const MAX_ROWS = 500;
const CROSS = "M-1,-.7L-.7,-1L0,-.3L.7,-1L1,-.7L.3,0L1,.7L.7,1L0,.3L-.7,1L-1,.7L-.3,0Z";
const UNITS = [
  { name: "hours", ms: 3_600_000 },
  { name: "minutes", ms: 60_000 },
];

/** What a kind puts on the page in place of one agent's facts. */
interface PageParts {
  noun?: string;
  setup?: string;
  models?: string[];
  lanes?: Timeline["lanes"];
  section?: Markup;
}

/** The page of one run, with its chart and its entries as files. */
export async function runPage(outlast: Outlast, run: RunTree, parts: PageParts = {}): Promise<Record<string, string>> {
  const { noun = "Run", setup = run.model, models = [run.model], section } = parts;
  const timeline = await timelineOf(outlast, run, parts.lanes);
  const { lanes, entries } = timeline;
  const svg = await draw(timelineChart(timeline));
  const faults = entries.filter(isFault);
  const layout: HtmlColumn<LaneEntry>[] = [
    { name: "At", of: ({ start }) => `${(start / 1000).toFixed(2)}s`, numeric: true },
    { name: "Took", of: ({ start, end }) => end > start && took(end - start), numeric: true },
    { name: "Lane", of: ({ lane }) => lanes.get(lane) },
    { name: "What", of: ({ kind }) => kind },
    { name: "Detail", of: ({ detail }) => label(detail, 200) },
  ];
  const listing = (rows: LaneEntry[], columns = layout): Markup => html`${table(columns, rows.slice(0, MAX_ROWS))}
${rows.length > MAX_ROWS && html`<p class="note">The first ${MAX_ROWS}. timeline.csv has them all.</p>`}`;
  const caption = html`<b>A lane for each agent.</b> Bars are model calls, tool calls and waits, and symbols are faults.
${entries.some(({ kind }) => kind === "round") && "Dashed lines begin rounds."}`;
  const answer = [run.answer, run.outcome?.unit].filter(Boolean).join(" ") || run.cause;
  const body = html`
<h2>Timeline</h2>
${figure(svg, caption, { wide: true })}
${answer && html`<h2>${run.answer ? "Answer" : "Outcome"}</h2><p class="answer">${clip(printable(answer), 20_000)}</p>`}
${section}
${faults.length > 0 && html`<h2>Faults</h2>${listing(faults, layout.toSpliced(1, 1))}`}
<h2>Events</h2>
<details><summary>${plural(entries.length, "event")}</summary>${listing(entries)}</details>`;
  const heading = {
    kind: `${noun} ${run.id}`,
    title: label(run.question ?? run.title, 400),
    facts: `${run.status} · ${label(setup)} · ${figures(run)}`,
    caveats: models.some((model) => /^(mock|noisy|script)[@/]/i.test(model))
      ? ["Replies are simulated (mock, noisy or scripted). This run tests Outlast, not any model."]
      : [],
  };
  const rows = entries.map((entry) => ({ ...entry, start_ms: entry.start, end_ms: entry.end }));
  return {
    "report.html": page(heading, body),
    "timeline.svg": svg,
    "timeline.csv": csv(rows, ["lane", "kind", "start_ms", "end_ms", "detail"]),
  };
}

function took(ms: number): string {
  return ms < 1000 ? `${ms}ms` : formatDuration(ms);
}

function timelineChart({ lanes, entries }: Timeline): TopLevelSpec {
  const length = entries.reduce((latest, { end }) => Math.max(latest, end), 1);
  const unit = UNITS.find(({ ms }) => length >= 3 * ms) ?? { name: "seconds", ms: 1000 };
  const grain = entries.length > MAX_BARS ? (length * lanes.size) / MAX_BARS : 1;
  const slot = ({ lane, kind, start, end }: LaneEntry): string =>
    [lane, kind, Math.floor(start / grain), Math.floor(end / grain)].join();
  const drawn = [...new Map(entries.map((entry) => [slot(entry), entry])).values()];
  const data = (kinds: readonly string[]) => ({
    values: drawn
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ lane, kind, start, end, detail }) => ({
        lane: lanes.get(lane),
        kind,
        start: start / unit.ms,
        end: Math.max(end, start + length / WIDTH) / unit.ms,
        detail: label(detail, 24),
        tip: `${kind}: ${label(detail, 120)}${end > start ? ` (${took(end - start)})` : ""}`,
      })),
  });
  // A legend lists only what occurred, and a kind keeps its style from page to page.
  const styled = (kinds: readonly string[], styles: string[]) => {
    const occurs = (_: string, index: number): boolean => entries.some(({ kind }) => kind === kinds[index]);
    const scale = { domain: kinds.filter(occurs), range: styles.filter(occurs) };
    return { field: "kind", scale, legend: scale.domain.length > 0 ? { orient: "bottom" as const } : null };
  };
  const x = {
    field: "start",
    type: "quantitative" as const,
    title: `Time (${unit.name})`,
    scale: { domain: [0, (length * 1.01) / unit.ms], nice: false },
    axis: { grid: false, tickCount: 10 },
  };
  const y = {
    field: "lane",
    type: "nominal" as const,
    title: null,
    scale: { type: "band" as const, domain: [...lanes.values()], paddingInner: 0.45, paddingOuter: 0.3 },
    axis: { ticks: false, domain: false, grid: true, labelPadding: 10, labelLimit: 0 },
  };
  const description = { field: "tip" };
  const [blue, red, green, pink, orange] = COLOURS;
  return {
    width: WIDTH,
    height: Math.max(1, lanes.size) * (lanes.size > 20 ? 18 : 36),
    resolve: { scale: { color: "independent", shape: "independent" } },
    layer: [
      {
        data: data(["round"]),
        encoding: { x },
        layer: [
          { mark: { type: "rule", color: GREY, strokeDash: [3, 3], aria: false } },
          { mark: { type: "text", align: "left", y: -8 }, encoding: { text: { field: "detail" } } },
        ],
      },
      {
        data: data(ACTIVITIES),
        mark: { type: "bar" },
        encoding: { x, x2: { field: "end" }, y, color: styled(ACTIVITIES, [blue, green, "#858c9566"]), description },
      },
      {
        data: data(FAULTS),
        mark: { type: "point", filled: true, size: 150, opacity: 1, stroke: INK, strokeWidth: 0.7 },
        encoding: {
          x,
          y,
          color: styled(FAULTS, [red, orange, pink, red, GREY]),
          shape: styled(FAULTS, [CROSS, "triangle-down", "triangle-up", "diamond", "square"]),
          description,
        },
      },
    ],
  };
}
