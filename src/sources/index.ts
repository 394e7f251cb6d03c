import { feedSource } from "./feed/source.ts";
import type { SourceType } from "./source.ts";

export const SOURCE_TYPES: SourceType[] = [feedSource];
