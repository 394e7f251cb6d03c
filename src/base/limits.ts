/** Levels of XML elements or JSON values. */
export const MAX_NESTING = 200;
export const MAX_ENTRIES = 100_000;
/** Characters that a document's own entities may add to it. */
export const MAX_ENTITY_EXPANSION = 1_000_000;

export const tooDeep = () => new Error(`the document passes the nesting limit of ${MAX_NESTING} levels`);

export const tooManyEntities = () =>
  new Error(`the document passes the entity expansion limit of ${MAX_ENTITY_EXPANSION} characters`);

export const tooLarge = (maxSize: number) => new Error(`the body is larger than max_size (${maxSize} bytes)`);

export function checkEntryCount(count: number): void {
  if (count > MAX_ENTRIES) throw new Error(`the document passes the limit of ${MAX_ENTRIES} entries`);
}
