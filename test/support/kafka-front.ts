// Stands before the mock cluster and adds what that lacks: TLS, logins, outages, errors and topic ids.
import { createHash, createHmac, pbkdf2Sync } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { apiVersionsV1, metadataV2, metadataV12, Reader, Writer } from "@platformatic/kafka";
import { afterTest } from "./cleanup.ts";

const APIS = {
  0: "produce",
  1: "fetch",
  2: "listOffsets",
  3: "metadata",
  17: "handshake",
  18: "versions",
  36: "login",
};
const [UNSUPPORTED_SASL_MECHANISM, SASL_AUTHENTICATION_FAILED] = [33, 58];

/** The lists of the protocol's older versions, and of its newer ones. */
export const list = (writer, members, write) => writer.appendArray(members, write, false, false);
const compactNumbers = (writer, numbers) => writer.appendArray(numbers, (w, one) => w.appendInt32(one), true, false);

async function* frames(socket) {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readUInt32BE(0)) {
      const end = 4 + pending.readUInt32BE(0);
      yield pending.subarray(4, end);
      pending = pending.subarray(end);
    }
  }
}

function writeMetadataV12({ brokers, clusterId, controllerId, topics }) {
  return Writer.create()
    .appendTaggedFields()
    .appendInt32(0)
    .appendArray(brokers, (w, { nodeId, host, port }) =>
      w.appendInt32(nodeId).appendString(host).appendInt32(port).appendString(null),
    )
    .appendString(clusterId)
    .appendInt32(controllerId)
    .appendArray(topics, (w, { errorCode, name, topicId, partitions }) => {
      w.appendInt16(errorCode).appendString(name).appendUUID(topicId).appendBoolean(false);
      w.appendArray(partitions, (w, { errorCode, partitionIndex, leaderId, replicaNodes, isrNodes }) => {
        w.appendInt16(errorCode).appendInt32(partitionIndex).appendInt32(leaderId).appendInt32(0);
        for (const nodes of [replicaNodes, isrNodes, []]) compactNumbers(w, nodes);
      });
      w.appendInt32(0);
    })
    .appendTaggedFields().buffer;
}

/** The server's side of a login, after RFC 4616 and RFC 5802. It returns its last word, or nothing to refuse. */
function* checkLogin({ mechanism, username, password }) {
  const first = yield;
  if (mechanism === "PLAIN") return first === `\0${username}\0${password}` ? "" : undefined;
  const hash = mechanism.replace("SCRAM-SHA-", "sha");
  const hmac = (key, text) => createHmac(hash, key).update(text).digest();
  const [, bare, name, nonce] = /^n,,(n=(.*),r=(.*))$/.exec(first);
  const challenge = `r=${nonce}server,s=${btoa("salt")},i=4096`;
  const [answer, proof] = (yield challenge).split(",p=");
  const salted = pbkdf2Sync(password, "salt", 4096, hmac("", "").length, hash);
  const transcript = `${bare},${challenge},${answer}`;
  const clientKey = hmac(salted, "Client Key");
  const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
  const expected = Buffer.from(clientKey.map((byte, index) => byte ^ signature[index])).toString("base64");
  if (name !== username || proof !== expected) return undefined;
  return `v=${hmac(hmac(salted, "Server Key"), transcript).toString("base64")}`;
}

/**
 * `tls` is the options of a TLS server, and `login` is `{ mechanism, username, password }`. A test may set:
 * - `editMetadata(metadata)`: changes the brokers and topics that feedpipe is told of.
 * - `intercept({ api, broker, body, forward })`: may return the body of a reply. `forward(body)` gets the mock's.
 *   A throw hangs up.
 */
export async function startFront(addresses, { tls = undefined, login = undefined } = {}) {
  const sockets = addresses.map(() => new Set());
  const downBrokers = new Set();
  const everyBroker = [...addresses.keys()];
  const front = {
    editMetadata: undefined,
    intercept: undefined,
    /** Brokers count from 0. */
    down(...brokers) {
      for (const broker of brokers.length > 0 ? brokers : everyBroker) {
        downBrokers.add(broker);
        for (const socket of sockets[broker]) socket.destroy();
      }
    },
    up: () => downBrokers.clear(),
  };

  async function versions({ forward }) {
    const { apiKeys } = apiVersionsV1.parseResponse(0, 18, 1, Reader.from(await forward()));
    apiKeys.find(({ apiKey }) => APIS[apiKey] === "metadata").maxVersion = 12;
    apiKeys.push({ apiKey: 36, minVersion: 0, maxVersion: 1 });
    return list(Writer.create().appendInt16(0), apiKeys, (w, { apiKey, minVersion, maxVersion }) =>
      w.appendInt16(apiKey).appendInt16(minVersion).appendInt16(maxVersion),
    ).appendInt32(0).buffer;
  }

  /** The mock speaks version 2, and names its own ports. */
  async function metadata({ body, forward }) {
    const reader = Reader.from(body).skip(1);
    const names = reader.readArray(() => reader.skip(16).readString());
    const reply = await forward(metadataV2.createRequest(names).buffer, metadataV2.api.version);
    const found = metadataV2.parseResponse(0, metadataV12.api.key, 2, Reader.from(reply));
    for (const broker of found.brokers) broker.port = ports[addresses.indexOf(`${broker.host}:${broker.port}`)];
    front.editMetadata?.(found);
    return writeMetadataV12(found);
  }

  async function serve(client, broker) {
    const [host, port] = addresses[broker].split(":");
    const mock = connect({ host, port: Number(port), noDelay: true }).on("error", () => {});
    client.on("close", () => mock.destroy());
    const replies = frames(mock);
    const exchange = login && checkLogin(login);
    exchange?.next();
    let admitted = !login;
    const own = {
      versions,
      metadata,
      handshake({ body }) {
        const code = Reader.from(body).readString(false) === login.mechanism ? 0 : UNSUPPORTED_SASL_MECHANISM;
        return list(Writer.create().appendInt16(code), [login.mechanism], (w, name) => w.appendString(name, false))
          .buffer;
      },
      login({ body }) {
        const { value, done } = exchange.next(body.subarray(4).toString());
        const refused = value === undefined;
        admitted = done && !refused;
        return Writer.create()
          .appendInt16(refused ? SASL_AUTHENTICATION_FAILED : 0)
          .appendString(refused ? "Authentication failed: Invalid username or password" : null, false)
          .appendBytes(Buffer.from(value ?? ""), false)
          .appendInt64(0n).buffer;
      },
    };
    const send = (socket, ...parts) =>
      socket.write(Writer.create().append(Buffer.concat(parts)).prependLength().buffer);
    for await (const frame of frames(client)) {
      const api = APIS[frame.readInt16BE(0)];
      if (!admitted && !["versions", "handshake", "login"].includes(api)) return;
      const bodyStart = 10 + frame.readInt16BE(8);
      const body = frame.subarray(bodyStart);
      const forward = async (sent = body, version = frame.readInt16BE(2)) => {
        const header = Buffer.from(frame.subarray(0, bodyStart));
        header.writeInt16BE(version, 2);
        send(mock, header, sent);
        return (await replies.next()).value.subarray(4);
      };
      const request = { api, broker, body, forward };
      send(
        client,
        frame.subarray(4, 8),
        (await front.intercept?.(request)) ?? (await (own[api]?.(request) ?? forward())),
      );
    }
  }

  async function listen(broker) {
    const accept = (client) => {
      client.on("error", () => {}).setNoDelay(true);
      if (downBrokers.has(broker)) return void client.destroy();
      sockets[broker].add(client);
      serve(client, broker)
        .catch(() => {})
        .then(() => client.destroy());
    };
    const server = tls ? createTlsServer(tls, accept) : createServer(accept);
    await once(server.listen(0, "127.0.0.1"), "listening");
    afterTest(() => {
      front.down(broker);
      server.close();
    });
    return server.address().port;
  }

  const ports = await Promise.all(everyBroker.map(listen));
  return Object.assign(front, { brokers: ports.map((port) => `127.0.0.1:${port}`) });
}
