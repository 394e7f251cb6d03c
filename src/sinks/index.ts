import { fileSink } from "./file.ts";
import { hecSink } from "./hec/sink.ts";
import { kafkaSink } from "./kafka/sink.ts";
import { otlpSink } from "./otlp.ts";
import type { SinkType } from "./sink.ts";
import { sqlSink } from "./sql/sink.ts";
import { stdoutSink } from "./stdout.ts";
import { webhookSink } from "./webhook.ts";

export const SINK_TYPES: SinkType[] = [hecSink, otlpSink, webhookSink, fileSink, stdoutSink, sqlSink, kafkaSink];
