// Marks are stored as lists, without the names of their fields: they are most of a state. See FORMAT before a change.
import type { Folder, Mark } from "./state.ts";

type Nullable<T> = T | null | undefined;

export type StoredMark = [
  entryKey: string,
  revision: number,
  raw: string,
  key: string,
  linkKey: string,
  texts: string[],
  wholes: string[],
  id?: Nullable<string>,
  link?: Nullable<string>,
  date?: Nullable<number>,
  seenAt?: Nullable<number>,
  fallback?: Nullable<string>,
  custom?: Nullable<string>,
  scheme?: Nullable<string>,
  shared?: Nullable<boolean>,
];

export type StoredFolder = [marks: StoredMark[], sharedAt?: number];

export function packMark(mark: Mark): StoredMark {
  const { entryKey, revision, raw, key, linkKey, texts, wholes, id, link, date, seenAt } = mark;
  const packed: StoredMark = [
    entryKey,
    revision,
    raw,
    key,
    linkKey,
    texts,
    wholes,
    id ?? null,
    link ?? null,
    date ?? null,
    seenAt ?? null,
  ];
  const { fallback, custom, scheme, shared } = mark;
  if (fallback || custom || scheme || shared) packed.push(fallback, custom, scheme, shared);
  return packed;
}

export const unpackMark = (stored: StoredMark): Mark => ({
  entryKey: stored[0],
  revision: stored[1],
  raw: stored[2],
  key: stored[3],
  linkKey: stored[4],
  texts: stored[5],
  wholes: stored[6],
  id: stored[7] ?? undefined,
  link: stored[8] ?? undefined,
  date: stored[9] ?? undefined,
  seenAt: stored[10] ?? undefined,
  fallback: stored[11] ?? undefined,
  custom: stored[12] ?? undefined,
  scheme: stored[13] ?? undefined,
  shared: stored[14] ?? undefined,
});

export const packFolder = ({ marks, sharedAt }: Folder): StoredFolder =>
  sharedAt === undefined ? [marks.map(packMark)] : [marks.map(packMark), sharedAt];

export const unpackFolder = ([marks, sharedAt]: StoredFolder): Folder => ({ marks: marks.map(unpackMark), sharedAt });
