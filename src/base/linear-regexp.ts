import { type Matcher, RE2JS } from "re2js";
import { TIME_LIMIT } from "./shortcut/values.ts";

const compiled = new WeakMap<RegExp, RE2JS>();

const compile = (source: RegExp) =>
  RE2JS.compile(RE2JS.translateRegExp(source), /\(\?<[=!]/.test(source.source) ? RE2JS.LOOKBEHINDS : 0);

/** The part of RegExp that JSONata uses, in time linear in the text: a feed cannot make it stall the daemon. */
export class LinearRegExp {
  lastIndex = 0;
  private readonly pattern: RE2JS;
  /** Kept from match to match, or a look-behind would read the text from its start each time. */
  private search: { text: string; matcher: Matcher } | undefined;

  /** Throws for look-ahead and back-references, which have no linear algorithm. */
  constructor(
    private readonly source: RegExp,
    private readonly startedAt = performance.now(),
  ) {
    this.pattern = compiled.getOrInsertComputed(source, compile);
  }

  test(text: string): boolean {
    return this.pattern.test(text);
  }

  exec(text: string): ((string | undefined)[] & { index: number }) | null {
    // Most texts hold no match, and `test` has a much faster engine.
    if (this.lastIndex > text.length || (this.lastIndex === 0 && !this.test(text))) return null;
    // Each search is linear, but all of a text's together need not be, and JSONata checks no time between them.
    if (performance.now() - this.startedAt > TIME_LIMIT) {
      throw new Error(`matching ${this.source} passed the time limit of ${TIME_LIMIT} milliseconds`);
    }
    if (this.search?.text !== text) this.search = { text, matcher: this.pattern.matcher(text) };
    const { matcher } = this.search;
    if (!matcher.find(this.lastIndex)) return null;
    this.lastIndex = matcher.end();
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }
}
