import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { shareOf } from "../../src/store/postgres/shares.ts";

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const config = (node, feeds, role = "daemon", isLive = true) => ({ node, role, isLive, feeds, sinks: [] });
const sharesOf = (configs, leftovers = []) =>
  configs.map(({ node }) => [...shareOf(node, configs, new Map(leftovers))]);
const sorted = (feeds) => feeds.toSorted((a, b) => a - b);

test("equal configs get shares that differ by one feed at most", () => {
  const nodes = fc.uniqueArray(fc.integer({ min: 1, max: 999 }), { minLength: 1, maxLength: 7 });
  const property = fc.property(nodes, fc.nat(60), (ids, count) => {
    const sizes = sharesOf(ids.map((node) => config(node, upTo(count)))).map((share) => share.length);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 1 });
});

test("each feed goes to exactly one node, whose config names it", () => {
  const property = fc.property(fc.array(fc.subarray(upTo(20)), { maxLength: 5 }), (lists) => {
    const shares = sharesOf(lists.map((feeds, index) => config(index + 1, feeds)));
    expect(sorted(shares.flat())).toEqual(sorted([...new Set(lists.flat())]));
    for (const [index, share] of shares.entries()) expect(lists[index]).toEqual(expect.arrayContaining(share));
  });
  fc.assert(property, { seed: 1 });
});

test("a node that joins moves little more than its own share", () => {
  const configs = upTo(4).map((node) => config(node, upTo(4000)));
  const [before, after] = [sharesOf(configs.slice(0, 3)), sharesOf(configs)];
  const stayed = before.flatMap((share, index) => [...new Set(share).intersection(new Set(after[index]))]);
  expect(stayed.length).toBeGreaterThan(2850);
});

test("the first borrower wins, a node that is gone gets nothing, and leftovers find a daemon", () => {
  const configs = [
    config(1, [1, 2, 3, 4], "daemon", false),
    config(2, [1, 2, 3]),
    config(3, [1], "command"),
    config(4, [1, 2], "once"),
  ];
  expect(sharesOf(configs, [[9, [1]]])).toEqual([[], [3, 9], [1], [2]]);
});
