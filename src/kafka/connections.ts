// One connection to each broker, with TLS, the login, and a limit on every wait.
import { Connection, type ConnectionOptions, parseBroker } from "@platformatic/kafka";
import { type Clock, DAY, SECOND } from "../base/clock.ts";
import type { Tls } from "../base/tls.ts";
import type { Log } from "../telemetry/log.ts";
import { connectionFailure, KafkaError, replyIn } from "./errors.ts";
import type { KafkaSettings } from "./keys.ts";

export interface KafkaContext {
  tls: Tls | undefined;
  clock: Clock;
  log: Log;
}

const MECHANISMS = { "scram-sha-512": "SCRAM-SHA-512", "scram-sha-256": "SCRAM-SHA-256", plain: "PLAIN" } as const;

function loginOf({ username, password, sasl }: KafkaSettings): ConnectionOptions["sasl"] {
  return username && password ? { mechanism: MECHANISMS[sasl ?? "scram-sha-512"], username, password } : undefined;
}

interface Link {
  connection: Connection;
  ready: Promise<unknown>;
}

export class Connections {
  private readonly links = new Map<string, Link>();

  constructor(
    private readonly settings: KafkaSettings,
    private readonly context: KafkaContext,
    private readonly timeout: number,
  ) {
    if (settings.sasl === "plain" && !context.tls)
      context.log.warn('sasl = "plain" without tls sends the password unencrypted', { topic: settings.topic });
  }

  /** Connects if need be, and runs the request. After a failure the next request gets a new connection. */
  async ask<Reply>(
    broker: string,
    signal: AbortSignal,
    request: (connection: Connection) => Promise<Reply>,
  ): Promise<Reply> {
    signal.throwIfAborted();
    const link = this.links.getOrInsertComputed(broker, () => this.connect(broker));
    const { promise: givenUp, reject } = Promise.withResolvers<never>();
    const abort = () => reject(signal.reason);
    const cancel = this.context.clock.after(this.timeout, () =>
      reject(new Error(`no answer within ${this.timeout / SECOND}s`)),
    );
    signal.addEventListener("abort", abort);
    try {
      return await Promise.race([link.ready.then(() => request(link.connection).catch(replyIn<Reply>)), givenUp]);
    } catch (error) {
      this.drop(broker, link.connection);
      throw error instanceof KafkaError ? error : connectionFailure(broker, error);
    } finally {
      cancel();
      signal.removeEventListener("abort", abort);
    }
  }

  close(): void {
    for (const [broker, { connection }] of this.links) this.drop(broker, connection);
  }

  private connect(broker: string): Link {
    const connection = new Connection("feedpipe", {
      tls: this.context.tls?.options,
      sasl: loginOf(this.settings),
      keepAlive: { initialDelay: 30 * SECOND },
      // `ask` keeps the time.
      connectTimeout: DAY,
      requestTimeout: DAY,
    });
    const { host, port } = parseBroker(broker);
    const ready = Promise.resolve(connection.connect(host, port));
    const drop = () => this.drop(broker, connection);
    connection.on("error", drop).on("close", drop);
    return { connection, ready };
  }

  private drop(broker: string, connection: Connection): void {
    if (this.links.get(broker)?.connection !== connection) return;
    this.links.delete(broker);
    connection.close(() => {});
    // `close` alone waits for unsent bytes, which a stalled broker never takes.
    connection.socket?.on("error", () => {}).destroy();
  }
}
