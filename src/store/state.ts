// What is remembered of a feed. These shapes are stored as JSON: see FORMAT before changing one.

export interface FeedState {
  /** The source type that the cursor belongs to. */
  type?: string | undefined;
  cursor?: unknown;
  /** A fingerprint of the URL that the schedule holds for. */
  address?: string | undefined;
  title?: string | undefined;
  lastPoll?: number | undefined;
  lastSuccess?: number | undefined;
  nextPoll?: number | undefined;
  /** From `Retry-After`. */
  quietUntil?: number | undefined;
  freshFor?: number | undefined;
  /** In a row. */
  failures: number;
  error?: string | undefined;
  polls: number;
  /** New and updated entries so far. */
  entries: number;
  /** Until a poll has succeeded. */
  backfill?: Backfill | undefined;
  /** A fingerprint of the settings that the marks' keys were made with. */
  rules?: string | undefined;
  /** The feed has changed an entry's date and nothing else. */
  restamps?: boolean | undefined;
  /** Whether any mark is filed, which saves looking. */
  hasFiled?: boolean | undefined;
  /** When the source was last read in full, and when old marks were last removed. */
  readAt?: number | undefined;
  sweptAt?: number | undefined;
}

export interface Backfill {
  sent: number;
  /** An earlier poll committed entries and then failed. */
  interrupted?: boolean | undefined;
  /** After `forget`: everything is sent, whatever the settings say. */
  forced?: boolean | undefined;
}

export const freshState = (): FeedState => ({ failures: 0, polls: 0, entries: 0, backfill: { sent: 0 } });

/** The memory of one entry. Fingerprints stand in for its text. */
export interface Mark {
  entryKey: string;
  revision: number;
  /** Of the entry as last served. */
  raw: string;
  /** What finds the entry, and its link as compared, under the present settings. */
  key: string;
  linkKey: string;
  /** What those two are made from, so that they can be made again under other settings. */
  id?: string | undefined;
  link?: string | undefined;
  fallback?: string | undefined;
  custom?: string | undefined;
  /** The `identity` expression in force when the entry was last read. */
  scheme?: string | undefined;
  /** Of title and visible text, and of all fields but id and link. The current one is last. */
  texts: string[];
  wholes: string[];
  date?: number | undefined;
  /** Other entries have had the same key. */
  shared?: boolean | undefined;
  /** For a filed mark: when the entry was last known to be in the feed. */
  seenAt?: number | undefined;
}

/** Marks that are in no listing are filed in folders, each found by a handle. */
export interface Folder {
  marks: Mark[];
  /** When an entry that shares this key was last filed. Such marks have folders of their own. */
  sharedAt?: number | undefined;
}
