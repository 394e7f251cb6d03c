import { expect, test } from "bun:test";
import { parseJson } from "../../src/base/json.ts";
import { tempFolder } from "../support/cleanup.ts";
import { configFrom } from "../support/pipeline.ts";

test("a decimal that a double cannot hold keeps its digits", () => {
  const numbers = parseJson("[1234567890.123456789, 0.10000000000000001, 1.500000000000000000]");
  expect(numbers).toEqual(["1234567890.123456789", 0.1, 1.5]);
});

test.each([
  ["", ["u", undefined]],
  ['brokers = "a"', [undefined, "u"]],
])("a login in [defaults] with %j reaches one kind of feed", (more, expected) => {
  const feeds = '[[feed]]\nurl = "a.xml"\n[[feed]]\ntype = "kafka"\nbrokers = "a"\ntopic = "t"';
  const config = configFrom(`[defaults]\nusername = "u"\npassword = "hush"\n${more}\n${feeds}`, tempFolder());
  expect(config.feeds.map(({ block }) => block.settings.username)).toEqual(expected);
});
