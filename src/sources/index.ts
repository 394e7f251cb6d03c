import { directorySource } from "./directory/source.ts";
import { feedSource } from "./feed/source.ts";
import { jsonSource } from "./json.ts";
import { kafkaSource } from "./kafka/source.ts";
import type { SourceType } from "./source.ts";
import { sqlSource } from "./sql/source.ts";

export const SOURCE_TYPES: SourceType[] = [feedSource, jsonSource, directorySource, sqlSource, kafkaSource];
