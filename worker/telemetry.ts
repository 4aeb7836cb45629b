import type { MetricMeter } from "@temporalio/common";
import { DefaultLogger, makeTelemetryFilterString, Runtime } from "@temporalio/worker";
import { messageOf, OutlastError, type Variables } from "#engine";
import { type CallReport, reports } from "../activities/runtime/reports.js";
import { onEnd } from "./endings.js";
import { log } from "./log.js";

const SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
const MODEL_CALLS = "outlast_model_call_seconds";
const TOOL_CALLS = "outlast_tool_call_seconds";

/** Sends Temporal's errors to our log. With an address, its exporter serves its own metrics and ours. */
export function installRuntime(bindAddress: string | undefined): void {
  const histogramBucketOverrides = { [MODEL_CALLS]: SECONDS, [TOOL_CALLS]: SECONDS };
  const exporter = { countersTotalSuffix: true, useSecondsForDurations: true, histogramBucketOverrides };
  try {
    const { metricMeter } = Runtime.install({
      logger: new DefaultLogger("ERROR", ({ message, meta }) => log(message, { details: meta }, "error")),
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} },
        metrics: bindAddress ? { prometheus: { bindAddress, ...exporter } } : undefined,
      },
    });
    if (bindAddress) measure(metricMeter);
  } catch (error) {
    if (!bindAddress) throw error;
    throw new OutlastError(
      `Metrics cannot be served on ${bindAddress}: ${messageOf(error)}. Give --metrics another address.`,
    );
  }
}

function measure(meter: MetricMeter): void {
  const modelCalls = meter.createHistogram(MODEL_CALLS, "float", undefined, "How long model calls took.");
  const toolCalls = meter.createHistogram(TOOL_CALLS, "float", undefined, "How long tools ran.");
  const tokens = meter.createCounter("outlast_tokens", undefined, "Tokens that models read and wrote.");
  // Temporal's counters hold whole numbers.
  const cost = meter.createCounter("outlast_cost_microusd", undefined, "What priced model calls cost.");
  const runs = meter.createCounter("outlast_runs_ended", undefined, "Runs that ended, with those under others.");
  const secondsOf = ({ began }: CallReport): number => Math.max(0, Date.now() - began) / 1000;

  reports.on("model", (call) => {
    const model = call.model.name;
    modelCalls.record(secondsOf(call), { model, outcome: call.error ?? "ok" });
    if (!call.usage) return;
    tokens.add(call.usage.input_tokens, { model, type: "input" });
    tokens.add(call.usage.output_tokens, { model, type: "output" });
    if (call.usage.cost_usd) cost.add(Math.round(call.usage.cost_usd * 1e6), { model });
  });
  reports.on("tool", (call) => toolCalls.record(secondsOf(call), { tool: call.tool, outcome: call.error ?? "ok" }));
  onEnd(({ kind, status }) => runs.add(1, { kind, status }));
}

/** Loads OpenTelemetry's SDK only if its standard variables ask for traces. */
export async function startTracing(settings: Variables): Promise<(() => Promise<void>) | undefined> {
  const read = (name: string): string | undefined => settings[`OTEL_${name}`]?.trim().toLowerCase();
  const endpoint = settings.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? settings.OTEL_EXPORTER_OTLP_ENDPOINT;
  const exporters = read("TRACES_EXPORTER") ?? (endpoint ? "otlp" : "none");
  if (read("SDK_DISABLED") === "true" || !exporters.includes("otlp")) return undefined;

  // The variables may be meant for another program, so what we cannot honour stops no run.
  const without = (why: string): undefined => void log(`No spans are sent: ${why}.`, {}, "warn");
  if ((read("EXPORTER_OTLP_TRACES_PROTOCOL") ?? read("EXPORTER_OTLP_PROTOCOL")) === "grpc")
    return without("OTLP is spoken only over HTTP. Use the collector's HTTP port, and http/protobuf");
  if (endpoint && !/^https?:$/.test(URL.parse(endpoint)?.protocol ?? ""))
    return without("the OTLP endpoint is not an address such as http://127.0.0.1:4318");

  // The SDK reads only the process's variables, and ours may be from a `.env`.
  for (const [name, value] of Object.entries(settings)) if (name.startsWith("OTEL_")) process.env[name] = value;
  return (await import("./spans.js")).exportSpans();
}
