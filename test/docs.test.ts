import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { project, ROOT } from "./support/binary.ts";
import { eventually, tempFolder } from "./support/cleanup.ts";
import { configFrom } from "./support/pipeline.ts";
import { startHec, startSite } from "./support/servers.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const files = (pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)].sort();
const pages = [...files("*.md"), ...files("docs/*.md")];

const examples = [
  ...["*.toml", "deploy/**/*.toml", "examples/*.toml"].flatMap(files).map((path) => [path, read(path)]),
  ...pages.flatMap((page) =>
    [...read(page).matchAll(/```toml\n(.*?)```/gs)].map(([, toml], index) => [`${page} #${index + 1}`, toml]),
  ),
];

test.each(examples)("%s is a valid config", (_, toml) => {
  const folder = tempFolder();
  writeFileSync(join(folder, "hec-token"), "token-from-a-file\n");
  writeFileSync(join(folder, "feeds.opml"), '<opml><outline xmlUrl="https://example.org/feed"/></opml>');
  const valueFor = (name) =>
    /DATABASE|STATE_URL/.test(name)
      ? "postgres://db.example/name"
      : /URL/.test(name)
        ? "https://example.org/path"
        : "some-secret-value";
  const env = Object.fromEntries([...toml.matchAll(/\$\{([A-Z_]+)\}/g)].map(([, name]) => [name, valueFor(name)]));
  const whole = /^\[\[feed\]\]|^atom/m.test(toml) ? toml : `${toml}\n[[feed]]\nurl = "https://example.org/feed"`;
  expect(configFrom(whole, folder, { ...env, CREDENTIALS_DIRECTORY: folder }).feeds.length).toBeGreaterThan(0);
});

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(pages)("the links in %s lead somewhere", (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

const fieldsOf = (event, prefix = "") =>
  Object.entries(event).flatMap(([name, value]) =>
    value?.constructor === Object ? fieldsOf(value, `${prefix}${name}.`) : prefix + name,
  );

/** Commands, functions and options of Splunk's search language, and the fields that Splunk or a search itself adds. */
const NOT_FROM_EVENTS = new Set(
  "dedup head table timechart span dc by OR search stats count where rex field max_match isnotnull eval mvdedup cve _time _raw _index_earliest _index_latest".split(
    " ",
  ),
);

test("the Splunk app's searches use only fields that events have", async () => {
  const entry = read("examples/samples/releases.atom").replaceAll(
    "</entry>",
    "<published>2026-01-01</published></entry>",
  );
  const [site, hec] = [startSite({ "/good": entry }), startHec()];
  project(`[[feed]]\nurls = ["${site.url}/good", "${site.url}/gone"]\ninterval = "100ms"\n${hec.block()}`).daemon();
  await eventually("a failing feed", () => hec.health().some(({ state }) => state === "failing"));
  const known = {
    entries: hec.entries().flatMap((event) => fieldsOf(event)),
    health: hec.health().flatMap((event) => fieldsOf(event)),
  };
  const app = read("deploy/splunk/default/savedsearches.conf") + read("deploy/splunk/default/data/ui/views/feeds.xml");
  const searches = [...app.matchAll(/`feedpipe_(entries|health)`(.*?)(?:<\/query>)?$/gm)];
  expect(searches).toHaveLength(app.match(/^search =|<query>/gm).length);
  for (const [, kind, search] of searches) {
    const words = search.replace(/"[^"]*"|=[\w@-]+/g, "").match(/[A-Za-z_][\w.]*/g);
    expect(words.filter((word) => !NOT_FROM_EVENTS.has(word) && !known[kind].includes(word))).toEqual([]);
  }
  for (const sourcetype of new Set(hec.envelopes.map((envelope) => envelope.sourcetype))) {
    expect(read("deploy/splunk/default/props.conf")).toContain(`[${sourcetype}]`);
  }
});
