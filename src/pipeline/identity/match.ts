// Pairs each sighting with the mark of the same entry, if there is one. The surest evidence goes first.
import { append } from "../../base/collections.ts";
import type { Mark } from "../../store/state.ts";
import { currentText, currentWhole, isStale, type Rules, type Sighting, twinHandle } from "./keys.ts";

export interface Evidence {
  rules: Rules;
  /** Listed last time, and not served the same now. */
  missing: Mark[];
  /** Filed under a handle that this page leads to. */
  filed: Mark[];
  /** How many entries of the document have each key. */
  keyCounts: Map<string, number>;
  isShared(key: string): boolean;
  restamps: boolean;
}

class Pairing {
  readonly pairs = new Map<Sighting, Mark>();
  private readonly taken = new Set<Mark>();

  constructor(private readonly sightings: Sighting[]) {}

  /** Pairs free sightings with free marks of equal signature. An undefined signature pairs with nothing. */
  by(marks: Mark[], ofMark: (mark: Mark) => string | string[], ofSighting: (sighting: Sighting) => string | undefined) {
    if (this.pairs.size === this.sightings.length || marks.length === 0) return;
    const free = new Map<string, Mark[]>();
    for (const mark of marks.toReversed()) {
      if (!this.taken.has(mark)) for (const signature of [ofMark(mark)].flat()) append(free, signature, mark);
    }
    for (const sighting of this.sightings) {
      const signature = this.pairs.has(sighting) ? undefined : ofSighting(sighting);
      const candidates = signature === undefined ? undefined : free.get(signature);
      let mark = candidates?.pop();
      while (mark && this.taken.has(mark)) mark = candidates?.pop();
      if (!mark) continue;
      this.pairs.set(sighting, mark);
      this.taken.add(mark);
    }
  }
}

export function match(sightings: Sighting[], evidence: Evidence): Map<Sighting, Mark> {
  const { rules, missing, filed, keyCounts, isShared, restamps } = evidence;
  const pairing = new Pairing(sightings);
  const all = [...missing, ...filed];
  if (all.length === 0) return pairing.pairs;

  const byKey = (eligible: (mark: Mark) => boolean, keyOf: (sighting: Sighting) => string) => {
    const marks = all.filter(eligible);
    pairing.by(
      marks,
      (mark) => mark.key + mark.linkKey + currentWhole(mark),
      (seen) => keyOf(seen) + seen.linkKey + seen.whole,
    );
    pairing.by(
      marks,
      (mark) => `${mark.key}${mark.linkKey}${currentText(mark)}@${mark.date}`,
      (seen) => `${keyOf(seen)}${seen.linkKey}${seen.text}@${seen.date}`,
    );
    // Under a shared key, an old text with a new date is a notice that recurs, unless it never left or the feed restamps.
    pairing.by(
      restamps ? marks : missing.filter(eligible),
      (mark) => mark.texts.map((text) => mark.key + mark.linkKey + text),
      (seen) => keyOf(seen) + seen.linkKey + seen.text,
    );
    const alone = (seen: Sighting) => (isShared(keyOf(seen)) ? undefined : keyOf(seen));
    pairing.by(
      marks,
      (mark) => mark.key + currentText(mark),
      (seen) => alone(seen) && keyOf(seen) + seen.text,
    );
    pairing.by(marks, (mark) => mark.key, alone);
  };
  const stale = (mark: Mark) => isStale(mark, rules);
  byKey(
    () => true,
    (seen) => seen.key,
  );
  if (rules.scheme) byKey(stale, (seen) => seen.nativeKey);

  // The publisher renumbered. Where the user's expression says what is the same, it has the last word.
  const gone = all.filter((mark) => (mark.shared || !keyCounts.has(mark.key)) && (!rules.scheme || stale(mark)));
  pairing.by(
    gone,
    (mark) => (mark.date === undefined ? [] : twinHandle(mark.linkKey, currentText(mark), mark.date)),
    (seen) => (seen.date === undefined ? undefined : twinHandle(seen.linkKey, seen.text, seen.date)),
  );
  // `identity` is usually set because ids and links keep changing, so only the text can carry over.
  pairing.by(missing.filter(stale), currentText, (seen) => seen.text);
  return pairing.pairs;
}
