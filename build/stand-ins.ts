// What is bundled in place of some files of libraries. The compiler keeps all that a library's entry loads, used or not.
import type { BunPlugin } from "bun";

/** By path in node_modules. `addon` is the target's build of LevelDB. */
const standInsFor = (addon: string): Record<string, string> => ({
  // It looks for its addon on disk at run time. Requiring the file directly puts it into the binary.
  "classic-level/binding.js": `module.exports = require("./prebuilds/${addon}");`,

  // feedpipe uses only the connection and the protocol of this library.
  "@platformatic/kafka/dist/clients/index.js": "",
  "@platformatic/kafka/dist/registries/index.js": "",
  "@platformatic/kafka/dist/apis/admin/index.js": "",
  // Only the clients run the validators that the library compiles as it loads.
  "ajv/dist/2020.js": "export class Ajv2020 { addKeyword() {} compile() {} }",
  // With DEBUG set, it would print each request, the login too.
  "debug/src/index.js": "export default () => () => {};",
  // The protocol needs one of its data structures.
  "mnemonist/index.mjs": 'export { default as LRUCache } from "./lru-cache.js";',
  // These two look for files on disk at run time.
  "@platformatic/kafka/dist/protocol/crc32c.js": 'export { crc32c } from "@platformatic/wasm-utils";',
  "@platformatic/wasm-utils/dist/index.js": 'export * from "./bundled.js";',

  // feedpipe uses two agents, and none of fetch, WebSocket, the mocks or the cache. A proxy is asked with `connect`.
  "undici/index.js": `
    require("./lib/dispatcher/dispatcher.js").prototype.connect = require("./lib/api/api-connect.js");
    exports.Agent = require("./lib/dispatcher/agent.js");
    exports.EnvHttpProxyAgent = require("./lib/dispatcher/env-http-proxy-agent.js");`,
  // These three serve only FormData bodies, and would bring in most of fetch.
  "undici/lib/web/fetch/body.js": "",
  "undici/lib/web/fetch/formdata.js": "",
  "undici/lib/web/webidl/index.js": "",

  // Its entry also loads the default metrics, the cluster registries and OpenTelemetry's API.
  "@prometheus-io/client/index.js": `
    exports.Counter = require("./lib/counter.js");
    exports.Gauge = require("./lib/gauge.js");
    exports.Histogram = require("./lib/histogram.js");
    exports.Registry = require("./lib/registry.js");`,
});

/** `unused` lists the stand-ins that the build has not loaded, as after a library has moved a file. */
export function standIns(addon: string): { plugin: BunPlugin; unused: Set<string> } {
  const table = standInsFor(addon);
  const unused = new Set(Object.keys(table));
  const plugin: BunPlugin = {
    name: "stand-ins",
    setup(build) {
      for (const [path, contents] of Object.entries(table))
        build.onLoad({ filter: new RegExp(`/node_modules/${RegExp.escape(path)}$`) }, () => {
          unused.delete(path);
          return { contents, loader: "js" };
        });
    },
  };
  return { plugin, unused };
}
