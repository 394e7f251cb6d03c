// Shortcuts must never differ from the library.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import jsonata from "jsonata";
import { regExpNodes, restoreCopies } from "../../src/base/regexp-nodes.ts";
import { shortcutFor } from "../../src/base/shortcut/compile.ts";
import { FUNCTIONS, OPERATORS } from "../../src/base/shortcut/functions.ts";
import { DECLINED } from "../../src/base/shortcut/values.ts";

const RUNS = Number(process.env.SHORTCUT_RUNS ?? 10_000);

const name = fc.constantFrom("a", "b", "a", "b", "match", "groups", "index", "length", "constructor");
const word = fc.constantFrom("", "a", "b", "A b", "ab-ab", "-", "$1", "[", "1", "-07.50", " a\n\u00a0 ", "🐟a");
const scalar = fc.oneof(
  { weight: 3, arbitrary: word },
  fc.constantFrom(0, 1, 2, -1, 0.1 + 0.2, 1e21, true, false, null),
);
const pattern = fc.constantFrom("/a/", "/A/i", "/(a)|(b)/", "/b*/", "/^a/", "/(?<=-)a(b)/", "/$/");

const { record } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4, depthSize: "large" }, scalar, tie("record"), fc.array(tie("value"), { maxLength: 3 })),
  record: fc.record({ a: tie("value"), b: tie("value") }, { requiredKeys: ["a"] }),
}));

/** A template whose holes are generators. */
const written = (texts, ...holes) => fc.tuple(...holes).map((values) => String.raw(texts, ...values));

const { source } = fc.letrec((tie) => {
  const any = tie("source");
  const leaf = fc.oneof(name, name, written`${name}.${name}`, scalar.map(JSON.stringify), fc.constant("$"));
  const argument = fc.oneof(any, leaf, word.map(JSON.stringify));
  const calls = [...FUNCTIONS].map(([called, { length }]) =>
    fc
      .tuple(...[argument, fc.oneof(argument, pattern), argument].slice(0, length))
      .map((values) => `$${called}(${values})`),
  );
  const step = fc.oneof(name, name, written`(${any})`, fc.oneof(...calls), written`{"a": ${any}}`, fc.constant("$"));
  const narrowing = fc.oneof(any, fc.constantFrom("0", "1", "-1", "0.5", "true"));
  const narrowedStep = fc.oneof(step, written`${step}[${narrowing}]`, written`${step}[${narrowing}][${narrowing}]`);
  return {
    source: fc.oneof(
      { maxDepth: 3, depthSize: "medium" },
      leaf,
      narrowedStep,
      written`${narrowedStep}.${narrowedStep}`,
      written`${name}.${narrowedStep}.${narrowedStep}`,
      fc.oneof(...calls),
      written`$match(${argument}, ${pattern}).${narrowedStep}`,
      written`(${any} ${fc.constantFrom(...OPERATORS.keys(), "and", "or", "??", "?:")} ${any})`,
      fc.oneof(written`(${any} ? ${any} : ${any})`, written`(${any} ? ${any})`),
      fc.oneof(written`[${any}]`, written`[${any}, ${any}]`, written`{"a": ${any}, "b": ${any}}`),
      fc.oneof(written`${step}[]`, written`${name}{"a": ${any}}`, written`${name}.[${any}]`, written`${name}#$i`),
    ),
  };
});

function byShortcut(library, input) {
  try {
    return (shortcutFor(library.ast()) ?? (() => DECLINED))(input, performance.now());
  } catch (error) {
    if (error !== DECLINED) throw error;
    return DECLINED;
  }
}

function parsed(text) {
  try {
    const library = jsonata(text, { sequence: 10_000 });
    restoreCopies(regExpNodes(library.ast()));
    return library;
  } catch {
    return undefined;
  }
}

test("a shortcut yields what the library yields, or declines", async () => {
  let compared = 0;
  const agrees = async (text, input) => {
    const library = parsed(text);
    const value = library ? byShortcut(library, input) : DECLINED;
    if (value === DECLINED) return;
    compared++;
    expect(JSON.stringify({ value })).toBe(JSON.stringify({ value: await library.evaluate(input) }));
  };
  await fc.assert(fc.asyncProperty(source, record, agrees), {
    numRuns: RUNS,
    seed: Number(process.env.SHORTCUT_SEED ?? 1),
  });
  expect(compared).toBeGreaterThan(RUNS / 4);
});

test.each([
  ['$not($contains(title, /-(rc|beta)\\d*/i)) and "stable" in categories', true],
  ['$merge([data, {"score": 1, "a": data.a ? 2}])', { score: 1 }],
  ['authors[name != "bot"].name', "Ann"],
  ['$join($distinct($match(title & " " & title, /CVE-\\d+-\\d+/).match), ", ")', "CVE-2026-1"],
  ['{"kind": data.score >= 7 ? "high" : "low", "tag": data.tag ?? $split(title, " ")[0]}', { kind: "high", tag: "v2" }],
])("%s has a shortcut", (text, expected) => {
  const authors = [{ name: "bot" }, { name: "Ann" }];
  const event = { title: "v2 fixes CVE-2026-1", categories: ["stable"], authors, data: { score: 9.8 } };
  expect(byShortcut(jsonata(text), event)).toEqual(expected);
});
