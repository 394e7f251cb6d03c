import { hecSink } from "./hec/sink.ts";
import type { SinkType } from "./sink.ts";
import { stdoutSink } from "./stdout.ts";

export const SINK_TYPES: SinkType[] = [hecSink, stdoutSink];
