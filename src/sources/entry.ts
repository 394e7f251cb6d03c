export interface Author {
  name?: string | undefined;
  email?: string | undefined;
  uri?: string | undefined;
}

export interface Enclosure {
  url: string;
  type?: string | undefined;
  length?: number | undefined;
}

/** A summary or content: its visible text, and the markup that it came from, if any. */
export interface Prose {
  text: string;
  html: string | undefined;
}

/** What every source makes of an entry or a record. Times are milliseconds since the epoch. */
export interface Entry {
  id?: string | undefined;
  title?: string | undefined;
  link?: string | undefined;
  /** The link before it was made absolute. Identity uses it, so that a feed can move. */
  servedLink?: string | undefined;
  published?: number | undefined;
  updated?: number | undefined;
  servedDate?: string | undefined;
  authors?: Author[] | undefined;
  categories?: string[] | undefined;
  enclosures?: Enclosure[] | undefined;
  extensions?: Record<string, unknown> | undefined;
  summary?: Prose | undefined;
  content?: Prose | undefined;
  /** A record's value. */
  data?: unknown;
  /** Where in its file or topic a record lies. */
  position?: Record<string, string | number> | undefined;
  /** Why a record cannot be read. It goes to the rejected list. */
  problem?: string | undefined;
}

/** An entry that has not been read yet. Most of a document is unchanged since the last poll, and never is. */
export interface Item {
  /** A fingerprint of the entry as served. */
  raw: string;
  read(): Entry | Promise<Entry>;
  /** Only after `read`. */
  xml?(): string;
}

export interface FeedDocument {
  title: string | undefined;
  items: Item[];
  /** From `<ttl>`, in milliseconds. */
  ttl: number | undefined;
  /** False if the document breaks off. Only its complete entries are given then. */
  complete: boolean;
}

/** Orders a feed's entries, which come newest first where no date says otherwise. Undated ones count as the newest. */
export function oldestFirst<T extends { entry: Entry }>(listed: T[]): T[] {
  const dateOf = ({ entry }: T) => entry.updated ?? entry.published ?? Number.MAX_SAFE_INTEGER;
  return listed.toReversed().sort((a, b) => dateOf(a) - dateOf(b));
}
