// Spans in OpenTelemetry's GenAI conventions. Their ids follow from the runs' ids, so the workers that share a tree write
// one trace with no context passed through Temporal. The provider is not global, or models' SDKs would add their own.

import {
  type Attributes,
  type Context,
  DiagLogLevel,
  diag,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import {
  defaultResource,
  detectResources,
  envDetector,
  hostDetector,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, RandomIdGenerator } from "@opentelemetry/sdk-trace-base";
import { ancestorsOf, oneLine, PROVIDERS } from "#engine";
import { type CallReport, reports } from "../activities/runtime/reports.js";
import { hashOf } from "../lib/store/blobs.js";
import { thisBuild } from "../lib/system/service-record.js";
import { onEnd } from "./endings.js";
import { log, logFailure } from "./log.js";

/** Returns the function that flushes the remaining spans and stops. */
export function exportSpans(): () => Promise<void> {
  // The SDK gives a failed export as the JSON of its error.
  const gist = (said: string): string => oneLine(/"message":"(.+?)",/.exec(said)?.[1] ?? said, 200);
  const warn = (said: string): void => log(`OpenTelemetry: ${gist(said)}`, {}, "warn");
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);

  const random = new RandomIdGenerator();
  /** The run whose own span is being started. */
  let startingRun: string | undefined;
  const ours = resourceFromAttributes({ "service.name": "outlast", "service.version": thisBuild().version });
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(ours)
      .merge(detectResources({ detectors: [hostDetector, envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
    idGenerator: {
      generateTraceId: () => hashOf(String(startingRun)).slice(0, 32),
      generateSpanId: () => (startingRun ? hashOf(startingRun).slice(32, 48) : random.generateSpanId()),
    },
  });
  const tracer = provider.getTracer("outlast");

  const spanOfRun = (id: string, name = "", options: SpanOptions = {}): Span => {
    const [above] = ancestorsOf(id);
    const parent = above ? inside(above) : ROOT_CONTEXT;
    startingRun = id;
    const span = tracer.startSpan(name, options, parent);
    startingRun = undefined;
    return span;
  };
  // A span that is never ended is never sent, and carries its ids and the sampler's verdict to those under it.
  const inside = (run: string): Context => trace.setSpan(ROOT_CONTEXT, spanOfRun(run));

  const record = (operation: string, what: string, kind: SpanKind, call: CallReport, own: Attributes): void => {
    const options = { kind, startTime: new Date(call.began), attributes: { ...common(operation, call.run), ...own } };
    end(tracer.startSpan(`${operation} ${what}`, options, inside(call.run.id)), call.error, Date.now());
  };

  reports.on("model", ({ model, stop, usage, ...call }) =>
    record("chat", model.id, SpanKind.CLIENT, call, {
      "gen_ai.provider.name": PROVIDERS[model.provider].traceName ?? model.provider,
      "gen_ai.request.model": model.id,
      "gen_ai.response.finish_reasons": stop && [stop],
      "gen_ai.usage.input_tokens": usage?.input_tokens,
      "gen_ai.usage.output_tokens": usage?.output_tokens,
      "gen_ai.usage.cache_read.input_tokens": usage?.cached_tokens,
      // The conventions have renamed it, and backends read one name or the other.
      "gen_ai.usage.cache_creation.input_tokens": usage?.cache_write_tokens,
      "gen_ai.usage.cache_write.input_tokens": usage?.cache_write_tokens,
      "gen_ai.usage.reasoning.output_tokens": usage?.reasoning_tokens,
      "outlast.cost_usd": usage?.cost_usd ?? undefined,
    }),
  );
  reports.on("tool", ({ tool, call: id, ...call }) =>
    record("execute_tool", tool, SpanKind.INTERNAL, call, { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": id }),
  );
  onEnd((run) => {
    const { id, kind, status } = run;
    const operation = kind === "turn" ? "invoke_agent" : "invoke_workflow";
    const attributes = {
      ...common(operation, run),
      "gen_ai.agent.name": kind,
      "outlast.run.kind": kind,
      "outlast.run.status": status,
    };
    const span = spanOfRun(id, `${operation} ${kind}`, { startTime: new Date(run.created_at), attributes });
    end(span, status === "failed" ? status : undefined, run.updated_at);
  });
  return () => provider.shutdown().catch(logFailure("Could not send the last spans"));
}

function common(operation: string, { id, conversation }: CallReport["run"]): Attributes {
  return { "gen_ai.operation.name": operation, "gen_ai.conversation.id": conversation, "outlast.run.id": id };
}

function end(span: Span, error: string | undefined, at: number): void {
  if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
  span.end(new Date(at));
}
