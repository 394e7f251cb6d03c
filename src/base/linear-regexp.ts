import { RE2JS } from "re2js";

const compiled = new WeakMap<RegExp, RE2JS>();

/** The part of RegExp that JSONata uses, in time linear in the text: a feed cannot make it stall the daemon. */
export class LinearRegExp {
  lastIndex = 0;
  private readonly pattern: RE2JS;

  /** Throws for look-ahead and back-references, which have no linear algorithm. */
  constructor(source: RegExp) {
    this.pattern = compiled.getOrInsertComputed(source, () =>
      RE2JS.compile(RE2JS.translateRegExp(source), /\(\?<[=!]/.test(source.source) ? RE2JS.LOOKBEHINDS : 0),
    );
  }

  exec(text: string): ((string | undefined)[] & { index: number }) | null {
    if (this.lastIndex > text.length) return null;
    const matcher = this.pattern.matcher(text);
    if (!matcher.find(this.lastIndex)) return null;
    this.lastIndex = matcher.end();
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }
}
